// Writing to the folder that TensorBoard reads.
#pragma once

#include <optional>
#include <string>

#include "components/logger/segments.hpp"

namespace faultrun::components::detail {

/// A plain value, so that a thread can take a copy into a call that may never return.
struct Folder {
    std::string path;
    /// The mount point that `path` must be under, or empty until that is known.
    std::string mount;
    /// The segment that the last write went to.
    std::optional<Segment> current;

    /// Makes the stretch durable at its place in the stream. If the stream's file was deleted or
    /// cut short, a new one begins there. Throws on failure.
    void write(const std::string& stream, ByteRange range);
};

/// Whether `path` is `folder` or lies beneath it, going by their spelling.
bool is_within(const std::string& path, const std::string& folder);

}  // namespace faultrun::components::detail
