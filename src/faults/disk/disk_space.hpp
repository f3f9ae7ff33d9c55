// The space that files really have, from which an imitated disk starts.
#pragma once

#include <vector>

#include "faults/disk/page_ledger.hpp"
#include "sys/fd.hpp"
#include "sys/maps.hpp"

namespace faultrun::faults {

/// Opens in the tracer what a thread has open, or has named.
sys::Fd open_target(const Caller& caller, const Target& file, int flags);

bool is_deleted(const sys::Fd& file);

/// SEEK_DATA takes preallocated space for a hole, so `reserved` supplies what fallocate was given.
std::vector<Extent> space_of(const sys::Fd& file, std::uint64_t size, std::vector<Extent> reserved);

/// For a file that can no longer be opened: the parts of a mapping that are in memory.
std::vector<Extent> space_behind(World& world, pid_t pid, const sys::Region& mapping);

}  // namespace faultrun::faults
