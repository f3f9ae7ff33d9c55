// The spool's files: segments, and a note of the mount point that they are bound for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "components/logger/folder.hpp"
#include "components/logger/segments.hpp"
#include "sys/fd.hpp"

namespace faultrun::components::detail {

/// A place in a stream. Places are ordered by their bytes.
struct Position {
    std::uint64_t bytes = 0;
    std::uint64_t records = 0;
};

struct SpoolSegment {
    Segment segment;
    /// How far it is known to be synced. Of an inherited segment: where its file ends.
    Position end;
    /// Left by an earlier logger, which may have died while it wrote the last record.
    bool inherited = false;

    std::uint64_t size() const { return end.bytes - segment.base; }
};

struct LockedSpool {
    sys::Fd lock;
    std::vector<SpoolSegment> segments;
    std::string mount;  ///< What the segments' logger noted, or empty.
};

// All of these throw on failure.

/// Makes the spool, locks it against other loggers, and looks at what earlier ones left.
LockedSpool lock_spool(const std::string& spool);

/// A stretch at the segment's base begins its file.
void write_to_spool(const std::string& spool, const Segment& segment, const ByteRange& range,
                    const std::string& mount);

/// Copies the segment's whole records, from `from` on, into the folder. Returns how many records
/// turned out to be damaged or gone. Of an inherited segment, each damaged place counts as one.
std::uint64_t drain(const std::string& spool, const SpoolSegment& segment, Position from,
                    Folder& folder);

}  // namespace faultrun::components::detail
