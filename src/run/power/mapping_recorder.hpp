// Follows the files that can change with no call: those that are mapped, or written through AIO.
#pragma once

#include <map>
#include <string>

#include "run/power/change_log.hpp"
#include "run/power/disk_calls.hpp"

namespace faultrun::run {

class MappingRecorder {
public:
    explicit MappingRecorder(ChangeLog& log) : log_(log) {}

    /// For msync, mprotect, munmap and io_submit. Returns the path of a file that the call will
    /// sync at a time that nothing tells, if there is one.
    std::string call_started(const trace::Call& call, const DiskRequest& request);
    /// An mmap has returned this address.
    void mapped(const trace::Call& call, std::uint64_t address, const power::Change& cause,
                const ChangeLog::File& file);
    /// An msync has returned.
    void synced(const trace::Call& call, power::Change change);
    void process_ended(pid_t pid);

private:
    struct Mapped {
        power::Change cause;
        ChangeLog::File file;
    };
    /// The part of a known file that lies behind some addresses.
    struct Part {
        const Mapped* mapped;
        power::Extent bytes;
    };

    std::vector<Part> parts_named_by(const trace::Call& call) const;
    std::string submitted(const trace::Call& call);

    ChangeLog& log_;
    std::map<std::uint64_t, Mapped> files_;  ///< By inode, since /proc may show another device.
    std::map<std::pair<pid_t, std::uint64_t>, power::Index> starts_;
    bool has_read_only_ = false;
};

}  // namespace faultrun::run
