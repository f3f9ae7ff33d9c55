// Writing to the folder that TensorBoard reads.
#pragma once

#include <optional>
#include <string>

#include "components/logger/segments.hpp"

namespace faultrun::components::detail {

/// This is a plain value, so that a thread can take a copy into a call that may never return.
struct Folder {
    std::string path;
    /// The mount point that `path` must be under, or empty until that is known.
    std::string mount;
    /// The segment that the last write went to.
    std::optional<Segment> current;

    /// Writes and syncs the range at its offset in the stream. If the stream's file was deleted or
    /// truncated, a new one begins at that offset. Throws on failure.
    void write(const std::string& stream, ByteRange range);
};

/// Returns whether `path` is `folder` or is under it. Only the text is compared.
bool is_within(const std::string& path, const std::string& folder);

}  // namespace faultrun::components::detail
