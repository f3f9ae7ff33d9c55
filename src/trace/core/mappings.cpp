#include "trace/core/mappings.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "sys/fd.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

std::uint64_t memory_page() {
    return static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

std::vector<sys::Region> file_mappings(pid_t tid, std::uint64_t begin, std::uint64_t end) {
    std::vector<sys::Region> found;
    for (sys::Region& region : proc::mappings(tid)) {
        if (!region.path.starts_with('/') || region.end <= begin || region.start >= end) continue;
        region.clip(begin, end);
        found.push_back(std::move(region));
    }
    return found;
}

Target mapped_file(const sys::Region& mapping) {
    // On btrfs and overlayfs, a mapping shows another device than stat does.
    Target file = describe_path(mapping.path);
    if (file.id.inode == mapping.inode) {
        file.path = mapping.path;
        return file;
    }
    return {.type = Target::Type::regular,
            .id = {mapping.device, mapping.inode},
            .path = sys::without_deleted_mark(mapping.path)};
}

bool writes_through(pid_t tid, const sys::Region& mapping) {
    if (!mapping.shared || mapping.writable) return mapping.shared;
    const std::string text = '\n' + sys::read_file(proc::path(tid, "smaps")).value_or("");
    const std::size_t flags =
        text.find("\nVmFlags:", text.find(fmt::format("\n{:08x}-", mapping.start)));
    return flags != std::string::npos && text.find(" sh ", flags) < text.find('\n', flags + 1);
}

std::optional<std::vector<Page>> pages_of(pid_t tid, const sys::Region& mapping) {
    constexpr std::uint64_t present_or_swapped = 3ULL << 62;
    constexpr std::uint64_t of_file = 1ULL << 61;
    constexpr std::uint64_t entries_per_read = 65536;
    const sys::Fd table(::open(proc::path(tid, "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
    const std::uint64_t end = mapping.end / memory_page();
    std::vector<Page> pages;
    std::vector<std::uint64_t> entries;
    for (std::uint64_t at = mapping.start / memory_page(); at < end; at += entries.size()) {
        entries.resize(std::min(end - at, entries_per_read));
        const auto size = static_cast<ssize_t>(entries.size() * sizeof entries[0]);
        if (::pread(table.get(), entries.data(), size, at * sizeof entries[0]) != size)
            return std::nullopt;
        std::ranges::transform(entries, std::back_inserter(pages), [&](std::uint64_t entry) {
            if ((entry & present_or_swapped) == 0) return Page::absent;
            return (entry & of_file) != 0 ? Page::of_file : Page::copied;
        });
    }
    return pages;
}

}  // namespace faultrun::trace
