// Files that hold a stretch of a log.
//
// A logger's records form one stream of bytes, in which each has its place for good. A segment is a
// file that holds the stream from some offset on, and is named after both. Every write says where
// its bytes belong, so it can be repeated, or land late, and change nothing. That is all there is
// to "exactly once". Folder and spool both hold segments; the folder's usually is the one from 0.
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

/// Neighbouring bytes of one stream.
struct ByteRange {
    std::uint64_t offset = 0;
    std::vector<std::string_view> parts;

    /// Leaves out what lies before `start`.
    void skip_to(std::uint64_t start);
};

/// A name that no other logger has, and that sorts after those of earlier ones.
std::string new_stream_name();

// The functions below throw std::system_error, naming the path.

/// Oldest first. Other files are passed over.
std::vector<Segment> list_segments(const std::string& folder);

/// Nothing if there is no such file.
std::optional<std::uint64_t> size_of(const std::string& path);

void make_folders(const std::string& path);

enum class IfMissing { create, give_up };

/// Opens, writes, syncs and closes: a network mount may report a failure at any of these, and its
/// descriptors stay dead after it returns. False if the file is missing or ends before the
/// stretch begins, since a hole would hide from readers all that follows it.
bool write_segment(const std::string& folder, const Segment& segment, const ByteRange& range,
                   IfMissing if_missing);

}  // namespace faultrun::components::detail
