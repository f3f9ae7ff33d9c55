#include "faults/disk/lost_mappings.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "faults/engine/stable_path.hpp"
#include "trace/core/mappings.hpp"
#include "trace/core/remote.hpp"

namespace faultrun::faults {

namespace {

using trace::memory_page;
using trace::Page;

// The pieces of one mapping, well below the kernel's default vm.max_map_count.
constexpr std::size_t replaced_range_limit = 8192;

enum class Replacement : std::uint8_t { none, copy, nothing };

struct Piece {
    std::uint64_t offset;
    std::uint64_t size;
    Replacement replacement;
};

std::size_t checksum_of(const sys::Fd& file, const std::vector<std::uint64_t>& pages) {
    std::size_t sum = 0;
    std::string page(memory_page(), '\0');
    for (const std::uint64_t offset : pages) {
        if (::pread(file.get(), page.data(), page.size(), static_cast<off_t>(offset)) > 0)
            sum = sum * 31 + std::hash<std::string>{}(page);
    }
    return sum;
}

}  // namespace

LostMappings::File& LostMappings::file_of(const Mapping& mapping) {
    const auto [entry, is_new] = files_.try_emplace({mapping.region.device, mapping.region.inode});
    File& file = entry->second;
    if (!is_new) return file;
    file.target = mapping.file;
    file.target.fd = -1;
    const std::string id = fmt::format("{}-mapped-{}", context_.fault, files_.size());
    file.name = placeholder_name(id, mapping.file.path);
    if (files_.size() == 1) context_.world.activate_plan(context_.mapping_plan);
    return file;
}

void LostMappings::lose_all() {
    const auto find_all = [this] {
        std::vector<std::pair<Caller, Mapping>> all;
        for (const Caller& process : context_.world.processes()) {
            for (Mapping& mapping : mappings_in(context_.matcher.path(), process, context_.world))
                all.emplace_back(process, std::move(mapping));
        }
        return all;
    };
    if (find_all().empty()) return;
    context_.world.pause();
    const auto all = find_all();
    for (const auto& [process, mapping] : all) {
        File& file = file_of(mapping);
        file.is_program = file.is_program || mapping.region.executable;
        if (file.is_written || !trace::writes_through(process.tid, mapping.region)) continue;
        file.is_written = true;
        file.copy = sys::Fd(::memfd_create(file.name.c_str(), MFD_CLOEXEC));
    }
    for (const auto& [process, mapping] : all) note_cached(process, mapping);
    for (auto& [id, file] : files_) {
        std::ranges::sort(file.cached);
        file.cached.erase(std::unique(file.cached.begin(), file.cached.end()), file.cached.end());
        if (file.is_written) file.checksum = checksum_of(file.copy, file.cached);
    }
    for (const auto& [process, mapping] : all) replace(process, mapping);
}

void LostMappings::note_cached(const Caller& process, const Mapping& mapping) {
    File& file = file_of(mapping);
    const sys::Region& region = mapping.region;
    const auto pages = trace::pages_of(process.tid, region);
    if (!pages) return give_up(file);
    // Unlike process_vm_readv, this reads pages that the program has protected.
    const sys::Fd memory(::open(proc::path(process.tid, "mem").c_str(), O_RDONLY | O_CLOEXEC));
    std::string bytes(memory_page(), '\0');
    const auto size = static_cast<ssize_t>(bytes.size());
    for (std::size_t i = 0; i < pages->size(); ++i) {
        if ((*pages)[i] != Page::of_file) continue;
        const std::uint64_t at = i * bytes.size();
        file.cached.push_back(region.offset + at);
        if (file.is_written &&
            (::pread(memory.get(), bytes.data(), size, region.start + at) != size ||
             ::pwrite(file.copy.get(), bytes.data(), size, region.offset + at) != size))
            return give_up(file);
    }
}

void LostMappings::lose(const Call& call, std::uint64_t address) {
    for (sys::Region& region :
         trace::file_mappings(call.caller.tid, address, address + call.args[1])) {
        region.end = (region.end + memory_page() - 1) / memory_page() * memory_page();
        const Mapping mapping{std::move(region), *call.target()};
        File& file = file_of(mapping);
        // Without a copy, stores into the cached pages would reach the file.
        if (!file.is_written && trace::writes_through(call.caller.tid, mapping.region))
            file.cached.clear();
        replace(call.caller, mapping);
    }
}

void LostMappings::replace(const Caller& process, const Mapping& mapping) {
    const File& file = file_of(mapping);
    if (file.is_program && !mapping.region.shared) {
        return context_.host.notice(
            fmt::format("{} is mapped as code, and is taken to be cached whole: in the real "
                        "event, a page that is not cached raises SIGBUS",
                        context_.shown(file.target.path)));
    }
    context_.world.in_process(process.pid, [this, &file, was = mapping.region](Remote& remote) {
        // The job may have had to wait, and processes can share their memory.
        for (const sys::Region& region : trace::file_mappings(remote.tid(), was.start, was.end)) {
            if (region.inode == was.inode && region.device == was.device &&
                !replace(remote, region, file))
                give_up(file);
        }
    });
}

bool LostMappings::replace(Remote& remote, const sys::Region& region, const File& file) const {
    const auto pages = trace::pages_of(remote.tid(), region);
    if (!pages) return false;
    const std::uint64_t page = memory_page();
    std::vector<Piece> pieces;
    for (std::size_t i = 0; i < pages->size(); ++i) {
        using enum Replacement;
        const std::uint64_t offset = region.offset + i * page;
        const bool is_kept =
            (*pages)[i] == Page::copied || std::ranges::binary_search(file.cached, offset);
        const Replacement by = !is_kept ? nothing : region.shared && file.is_written ? copy : none;
        if (pieces.empty() || pieces.back().replacement != by) pieces.push_back({offset, 0, by});
        pieces.back().size += page;
    }
    if (pieces.size() > replaced_range_limit) return false;

    // Opened as the file was, a replacement answers mprotect and msync as that did.
    const int mode = trace::writes_through(remote.tid(), region) ? O_RDWR : O_RDONLY;
    const auto open = [&](const std::string& link) {
        return remote.call(SYS_openat, AT_FDCWD, remote.put_string(link), mode | O_CLOEXEC);
    };
    const long made = remote.call(SYS_memfd_create, remote.put_string(file.name), MFD_CLOEXEC);
    const long reopened = open(fmt::format("/proc/thread-self/fd/{}", made));
    const long copy = file.is_written ? open(proc::fd_path(::getpid(), file.copy.get())) : -1;
    bool is_whole = true;
    for (const Piece& piece : pieces) {
        if (piece.replacement == Replacement::none) continue;
        const long fd = piece.replacement == Replacement::copy ? copy
                        : reopened >= 0                        ? reopened
                                                               : made;
        const long address = remote.call(
            SYS_mmap, region.start + piece.offset - region.offset, piece.size, region.protection(),
            MAP_FIXED | (region.shared ? MAP_SHARED : MAP_PRIVATE), fd, piece.offset);
        is_whole = is_whole && address >= 0;
    }
    for (const long fd : {made, reopened, copy}) remote.call(SYS_close, fd);
    return is_whole;
}

const Target* LostMappings::original(std::string_view path) const {
    constexpr std::string_view memfd = "/memfd:";
    if (!path.starts_with(memfd)) return nullptr;
    for (const auto& [id, file] : files_) {
        if (path.substr(memfd.size()) == file.name) return &file.target;
    }
    return nullptr;
}

const Target* LostMappings::original_at(pid_t tid, std::uint64_t address,
                                        std::uint64_t size) const {
    if (files_.empty()) return nullptr;
    for (const sys::Region& region : trace::file_mappings(tid, address, address + size)) {
        if (const Target* file = original(sys::without_deleted_mark(region.path))) return file;
    }
    return nullptr;
}

void LostMappings::remap_failed(const Call& call) const {
    const Target* file = original_at(call.caller.tid, call.args[0], call.args[1]);
    if (file == nullptr) return;
    context_.host.cannot_imitate("mremap failed on the mapping of " + context_.shown(file->path) +
                                 ", which faultrun had to split when the event began");
}

void LostMappings::signalled(const Caller& thread, const siginfo_t& info) const {
    if (info.si_signo != SIGBUS || info.si_code != BUS_ADRERR) return;
    if (const Target* file = original_at(thread.tid, reinterpret_cast<std::uint64_t>(info.si_addr)))
        record_bus_error(context_, thread, *file);
}

// A store into a cached page makes no stop, and shows only in what it leaves.
void LostMappings::finish() const {
    for (const auto& [id, file] : files_) {
        if (file.is_written && checksum_of(file.copy, file.cached) != file.checksum)
            return context_.host.touched(context_.fault);
    }
}

void LostMappings::give_up(const File& file) const {
    context_.host.cannot_imitate(fmt::format(
        "a mapping of {} kept working, because faultrun could not replace its pages: in "
        "the real event stores are lost, and a page that is not cached raises SIGBUS",
        context_.shown(file.target.path)));
}

}  // namespace faultrun::faults
