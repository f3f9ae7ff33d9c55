// Shared mappings of files on an imitated full disk.
#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <vector>

#include "faults/disk/mapped_files.hpp"
#include "faults/disk/page_ledger.hpp"
#include "sys/fd.hpp"

namespace faultrun::faults {

/// On a tmpfs, the first use of a hole through a mapping takes a page, or raises SIGBUS. So each
/// mapped page that the ledger has not granted is set to PROT_NONE. The SIGSEGV of its first use is
/// dropped if there is room, and becomes SIGBUS if not. A call gets EFAULT from the kernel itself.
class MappedHoles {
public:
    /// `free_space` is called when the ledger is short of pages, and may find some.
    MappedHoles(const Context& context, PageLedger& ledger, std::function<void()> free_space)
        : context_(context), ledger_(ledger), free_space_(std::move(free_space)) {}

    /// The calls that it must see once something is mapped.
    static Plan plan();

    /// Follows a mapping of a file that the ledger knows. `opened` may be empty.
    void add(const Caller& process, const Mapping& mapping, sys::Fd opened);
    /// For an mmap that has returned `address`.
    void add(const Call& call, std::uint64_t address, sys::Fd opened);
    /// Protects the holes in all processes: at first, and whenever `file` has lost pages.
    void protect_all();
    void protect_all(FileId file);
    /// Gives the ledger back the pages that were granted ahead of their use, and are still holes.
    void reclaim();
    void end();

    /// Takes any call. Returns whether its result is needed.
    bool call_started(const Call& call);
    void call_returned(const Call& call, long result);
    void amend_signal(const Caller& thread, siginfo_t& info);

private:
    /// The protection that the program asked for. A child has its parent's until it asks anew.
    struct Asked {
        pid_t pid;
        std::uint64_t base;  ///< The address that the file's first byte would have.
        Extent addresses;
        int protection;
    };
    struct File {
        Target target;
        sys::Fd opened;
        std::vector<Asked> asked;   ///< The latest is last.
        std::vector<Extent> ahead;  ///< Granted, but not known to be used.
    };

    File* file_of(const sys::Region& region);
    void forget_unmapped();
    static void note(File& file, pid_t pid, const sys::Region& region, int protection);
    static Asked asked_at(const File& file, pid_t pid, const sys::Region& region,
                          std::uint64_t address);
    bool may_be_mapped(Extent addresses) const;
    void protect(pid_t pid, Extent addresses, bool holes_too = true);
    bool protect(Remote& remote, pid_t pid, const sys::Region& region, const File& file,
                 bool holes_too);
    std::uint64_t grant(File& file, Extent extent, bool is_used);
    void grant_buffer(const Caller& thread, Extent addresses, bool is_used);
    void give_up(const File& file);

    const Context& context_;
    PageLedger& ledger_;
    std::function<void()> free_space_;
    std::map<FileId, File> files_;  ///< By the ids that mappings show.
    std::size_t added_ = 0;
    std::map<pid_t, std::uint64_t> retried_;  ///< The last address that each thread tried again.
    bool full_ = true;
};

}  // namespace faultrun::faults
