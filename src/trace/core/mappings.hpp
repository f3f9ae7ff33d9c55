// The files that a tracee has mapped, and their pages.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sys/maps.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::trace {

/// The size of a page of memory on this machine.
std::uint64_t memory_page();

/// The mappings of files that overlap the addresses from `begin` up to `end`, cut to those.
std::vector<sys::Region> file_mappings(pid_t tid, std::uint64_t begin = 0,
                                       std::uint64_t end = UINT64_MAX);

/// The file behind a mapping. If it has lost its name, the id is the one that the mapping shows.
Target mapped_file(const sys::Region& mapping);

/// Whether stores can reach the file: the mapping is shared, and its file was opened for writing.
bool writes_through(pid_t tid, const sys::Region& mapping);

enum class Page : std::uint8_t {
    absent,
    of_file,  ///< A page of the file's cache, which the process has used.
    copied,   ///< The process's own copy, in a private mapping.
};
/// The state of each page of a mapping. Nothing if the kernel does not tell.
std::optional<std::vector<Page>> pages_of(pid_t tid, const sys::Region& mapping);

}  // namespace faultrun::trace
