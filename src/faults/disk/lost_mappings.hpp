// Mappings of files on a lost mount, or whose handles are stale.
#pragma once

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "faults/disk/mapped_files.hpp"
#include "sys/fd.hpp"

namespace faultrun::faults {

/// A page counts as cached if a traced process had used it when the mount was lost. Each other page
/// is replaced by a page beyond the end of an empty file, for which the kernel itself gives SIGBUS
/// and EFAULT. Shared cached pages are replaced by copies, so that stores into them never reach the
/// file. The kernel carries both through fork, mprotect and munmap, and they outlast the remount.
class LostMappings {
public:
    explicit LostMappings(const Context& context) : context_(context) {}

    void lose_all();
    /// For an mmap of a file on the lost mount that has returned `address`.
    void lose(const Call& call, std::uint64_t address);
    /// The file that a replacement with this path stands for, or null.
    const Target* original(std::string_view path) const;

    /// For an mremap that failed with EFAULT.
    void remap_failed(const Call& call) const;
    void signalled(const Caller& thread, const siginfo_t& info) const;
    void finish() const;

private:
    struct File {
        Target target;
        std::string name;                   ///< Of its replacements.
        std::vector<std::uint64_t> cached;  ///< Offsets of pages, in order.
        bool is_program = false;
        bool is_written = false;
        sys::Fd copy;  ///< Of the cached pages, if it is_written.
        std::size_t checksum = 0;
    };

    File& file_of(const Mapping& mapping);
    void note_cached(const Caller& process, const Mapping& mapping);
    void replace(const Caller& process, const Mapping& mapping);
    bool replace(Remote& remote, const sys::Region& region, const File& file) const;
    const Target* original_at(pid_t tid, std::uint64_t address, std::uint64_t size = 1) const;
    void give_up(const File& file) const;

    const Context& context_;
    std::map<FileId, File> files_;
};

}  // namespace faultrun::faults
