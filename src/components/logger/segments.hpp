// Segments: the files that hold a log, in both the folder and the spool.
//
// A logger's records form one stream of bytes, in which each record has a fixed offset. A segment
// holds the stream from some offset on, and is named after the stream and that offset. Every write
// gives its offset, so a repeated or late write changes nothing, and each record is stored exactly
// once. The folder usually has a single segment, which begins at offset 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::components::detail {

struct Segment {
    std::string stream;
    std::uint64_t base = 0;

    /// Names sort as their segments were written, which is the order that TensorBoard reads them
    /// in.
    std::string file_name() const;
    bool operator==(const Segment&) const = default;
};

/// Consecutive bytes of one stream.
struct ByteRange {
    std::uint64_t offset = 0;
    std::vector<std::string_view> parts;

    /// Drops the bytes before the offset `start`.
    void skip_to(std::uint64_t start);
};

/// Returns a name that no other logger has, and that sorts after those of earlier loggers.
std::string new_stream_name();

// The functions below throw std::system_error, naming the path.

/// Returns the folder's segments, oldest first. Other files are ignored.
std::vector<Segment> list_segments(const std::string& folder);

/// Returns nullopt if there is no such file.
std::optional<std::uint64_t> size_of(const std::string& path);

void make_folders(const std::string& path);

enum class IfMissing { create, give_up };

/// Opens, writes, syncs and closes, because a network mount may report a failure at any step, and
/// old descriptors stay dead after a remount. Returns false if the file is missing or ends before
/// the range begins, since readers would stop at the hole.
bool write_segment(const std::string& folder, const Segment& segment, const ByteRange& range,
                   IfMissing if_missing);

}  // namespace faultrun::components::detail
