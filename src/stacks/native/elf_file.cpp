#include "stacks/native/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <vector>

#include "sys/fd.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

bool is_usable(Elf* elf) {
    return elf && elf_kind(elf) == ELF_K_ELF && gelf_getclass(elf) == ELFCLASS64;
}

std::string build_id(Elf* elf) {
    const void* bytes = nullptr;
    const auto size = dwelf_elf_gnu_build_id(elf, &bytes);
    std::string text;
    for (ssize_t i = 0; i < size; ++i) {
        text += fmt::format("{:02x}", static_cast<const unsigned char*>(bytes)[i]);
    }
    return text;
}

std::string_view section_name(Elf* elf, const GElf_Shdr& header) {
    std::size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0) return {};
    const char* name = elf_strptr(elf, names, header.sh_name);
    return name ? name : "";
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
    // O_NONBLOCK, because the name may have passed to a FIFO.
    const sys::Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    auto file = std::make_unique<ElfFile>();
    if (!fd || ::fstat(fd.get(), &file->status_) < 0 || !S_ISREG(file->status_.st_mode)) return {};
    file->path_ = path;
    elf_version(EV_CURRENT);
    file->elf_.reset(elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr));
    if (!is_usable(file->get()) || elf_cntl(file->get(), ELF_C_FDREAD) != 0) return {};
    return file;
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::string image) {
    Elf64_Ehdr header;
    if (image.size() < sizeof header) return {};
    std::memcpy(&header, image.data(), sizeof header);
    if (header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) > image.size()) {
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        std::memcpy(image.data(), &header, sizeof header);
    }
    auto file = std::make_unique<ElfFile>();
    file->image_ = std::move(image);
    elf_version(EV_CURRENT);
    file->elf_.reset(elf_memory(file->image_.data(), file->image_.size()));
    return is_usable(file->get()) ? std::move(file) : nullptr;
}

std::string_view ElfFile::bytes() const {
    std::size_t size = 0;
    const char* start = elf_rawfile(get(), &size);
    return {start, size};
}

bool ElfFile::changed() const {
    struct stat now {};
    return !path_.empty() && ::stat(path_.c_str(), &now) == 0 && now.st_dev == status_.st_dev &&
           now.st_ino == status_.st_ino && now.st_size != status_.st_size;
}

Elf_Scn* ElfFile::section(std::string_view name) const {
    GElf_Shdr header;
    for (Elf_Scn* each = nullptr; (each = elf_nextscn(get(), each));) {
        if (gelf_getshdr(each, &header) && header.sh_type != SHT_NOBITS &&
            section_name(get(), header) == name) {
            return each;
        }
    }
    return nullptr;
}

std::optional<GElf_Phdr> ElfFile::segment(GElf_Word type) const {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(get(), i, &header); ++i) {
        if (header.p_type == type) return header;
    }
    return std::nullopt;
}

std::uint64_t ElfFile::compressed_size() const {
    std::uint64_t total = 0;
    GElf_Shdr header;
    for (Elf_Scn* each = nullptr; (each = elf_nextscn(get(), each));) {
        if (gelf_getshdr(each, &header) && ((header.sh_flags & SHF_COMPRESSED) != 0 ||
                                            section_name(get(), header).starts_with(".zdebug"))) {
            total += header.sh_size;
        }
    }
    return total;
}

std::unique_ptr<ElfFile> ElfFile::find_debug_file(const std::string& original_path) const {
    const std::string root = "/usr/lib/debug";
    const auto id = build_id(get());
    std::vector<std::string> places;
    if (id.size() > 2) {
        places.push_back(
            fmt::format("{}/.build-id/{}/{}.debug", root, id.substr(0, 2), id.substr(2)));
    }
    GElf_Word checksum = 0;
    if (const char* link = dwelf_elf_gnu_debuglink(get(), &checksum)) {
        const auto folder =
            original_path.substr(0, original_path.size() - sys::base_name(original_path).size());
        places.insert(places.end(),
                      {folder + link, folder + ".debug/" + link, root + folder + link});
    }
    for (const auto& place : places) {
        if (place == original_path) continue;
        if (auto file = open(place); file && build_id(file->get()) == id) return file;
    }
    return {};
}

}  // namespace faultrun::stacks
