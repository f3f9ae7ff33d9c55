// Whether a program still works when it is copied somewhere else.

#include <fcntl.h>
#include <gelf.h>
#include <re2/re2.h>

#include <memory>
#include <string_view>

#include "report/store/replay_inputs.hpp"
#include "sys/ends.hpp"
#include "sys/fd.hpp"
#include "sys/files.hpp"

namespace faultrun::report {

namespace fs = std::filesystem;

std::optional<fs::path> environment_holding(const fs::path& file, const fs::path& limit) {
    std::error_code error;
    for (fs::path folder = file.lexically_normal().parent_path();
         folder.has_relative_path() && folder != limit && !sys::is_beneath(limit, folder);
         folder = folder.parent_path()) {
        if (folder.filename() == "node_modules" || fs::exists(folder / "pyvenv.cfg", error) ||
            fs::exists(folder / "conda-meta", error))
            return folder;
    }
    return std::nullopt;
}

bool loads_libraries_beside_it(const fs::path& file) {
    if (std::error_code error; !fs::is_regular_file(file, error)) return false;
    const sys::Fd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    ::elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, decltype(&::elf_end)> elf(::elf_begin(fd.get(), ELF_C_READ, nullptr),
                                                         ::elf_end);
    for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf.get(), section)) != nullptr;) {
        GElf_Shdr header{};
        if (::gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) continue;
        Elf_Data* entries = ::elf_getdata(section, nullptr);
        GElf_Dyn entry{};
        for (int i = 0; ::gelf_getdyn(entries, i, &entry) != nullptr; ++i) {
            if (entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH && entry.d_tag != DT_NEEDED)
                continue;
            const char* text = ::elf_strptr(elf.get(), header.sh_link, entry.d_un.d_val);
            const std::string_view path = text != nullptr ? text : "";
            if (path.find("$ORIGIN") != path.npos || path.find("${ORIGIN}") != path.npos)
                return true;
        }
    }
    return false;
}

bool uses_own_path(const fs::path& file) {
    if (std::error_code error; !fs::is_regular_file(file, error)) return false;
    static const re2::RE2 own_path(
        R"((dirname|readlink|realpath)\b.*\$\{?0|\$\{0%|BASH_SOURCE|__file__|__dirname|)"
        R"(import\.meta|__dir__|__FILE__|require_relative|FindBin|(require\(|from )['"]\.\.?/)",
        re2::RE2::Latin1);
    constexpr std::size_t bytes_read = 64 << 10;
    const std::string text = sys::read_ends(file, bytes_read).text();
    return text.starts_with("#!") && re2::RE2::PartialMatch(text, own_path);
}

}  // namespace faultrun::report
