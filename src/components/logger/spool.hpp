// The spool's files: segments, and a file that names the log folder's mount point.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "components/logger/folder.hpp"
#include "components/logger/segments.hpp"
#include "sys/fd.hpp"

namespace faultrun::components::detail {

/// A position in a stream. Positions are ordered by `bytes`.
struct Position {
    std::uint64_t bytes = 0;
    std::uint64_t records = 0;
};

struct SpoolSegment {
    Segment segment;
    /// The end of the synced data or, for an inherited segment, the end of its file.
    Position end;
    /// True if an earlier logger left it. That logger may have died while writing the last record.
    bool inherited = false;

    std::uint64_t size() const { return end.bytes - segment.base; }
};

struct LockedSpool {
    sys::Fd lock;
    std::vector<SpoolSegment> segments;
    std::string mount;  ///< The mount point that the segments' logger saved, or empty.
};

// All of these throw on failure.

/// Creates the spool, locks it against other loggers, and lists what earlier loggers left.
LockedSpool lock_spool(const std::string& spool);

/// Creates the segment's file if the range begins at the segment's base.
void write_to_spool(const std::string& spool, const Segment& segment, const ByteRange& range,
                    const std::string& mount);

/// Copies the segment's intact records, from `from` on, into the folder. Returns how many records
/// were damaged or missing. In an inherited segment, each damaged region counts as one.
std::uint64_t drain(const std::string& spool, const SpoolSegment& segment, Position from,
                    Folder& folder);

}  // namespace faultrun::components::detail
