#include "faults/disk/disk_space.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "sys/long_path.hpp"
#include "trace/core/mappings.hpp"
#include "trace/core/remote.hpp"

namespace faultrun::faults {

sys::Fd open_target(const Caller& caller, const Target& file, int flags) {
    if (file.fd < 0)
        return sys::Fd(::open(sys::ShortPath(file.path).c_str(), flags | O_CLOEXEC | O_NOFOLLOW));
    return sys::Fd(::open(proc::fd_path(caller.tid, file.fd).c_str(), flags | O_CLOEXEC));
}

bool is_deleted(const sys::Fd& file) {
    struct stat info {};
    return ::fstat(file.get(), &info) == 0 && info.st_nlink == 0;
}

std::vector<Extent> space_of(const sys::Fd& file, std::uint64_t size,
                             std::vector<Extent> reserved) {
    struct stat info {};
    if (!file || ::fstat(file.get(), &info) < 0) return {{0, size}};
    const auto allocated = static_cast<std::uint64_t>(info.st_blocks) * 512;
    std::vector<Extent> extents;
    std::uint64_t data = 0;
    for (off_t at = 0; (at = ::lseek(file.get(), at, SEEK_DATA)) >= 0;) {
        const off_t end = ::lseek(file.get(), at, SEEK_HOLE);
        if (end <= at) break;
        extents.push_back({static_cast<std::uint64_t>(at), static_cast<std::uint64_t>(end)});
        data += (end - at + page_size - 1) / page_size * page_size;
        at = end;
    }
    if (allocated <= data) return extents;
    if (reserved.empty() && allocated >= size) reserved.push_back({0, size});
    extents.insert(extents.end(), reserved.begin(), reserved.end());
    return extents;
}

std::vector<Extent> space_behind(World& world, pid_t pid, const sys::Region& mapping) {
    const std::uint64_t page = trace::memory_page();
    const std::uint64_t size = mapping.end - mapping.start;
    // If the process cannot be asked at once, the mapping is taken to have no holes.
    const auto flags = std::make_shared<std::string>(size / page, '\1');
    world.in_process(pid, [flags, size, start = mapping.start](Remote& remote) {
        const std::uint64_t address = remote.put_bytes(*flags);
        remote.call(SYS_mincore, start, size, address);
        *flags = trace::peek_bytes(remote.tid(), address, flags->size());
    });
    std::vector<Extent> extents;
    for (std::size_t i = 0; i < flags->size(); ++i) {
        if (((*flags)[i] & 1) != 0)
            extents.push_back({mapping.offset + i * page, mapping.offset + (i + 1) * page});
    }
    return extents;
}

}  // namespace faultrun::faults
