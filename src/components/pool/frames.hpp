// The messages between a pool and its workers. Each frame is a fixed header followed by a body.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace faultrun::components::detail {

/// A worker's ends of its two pipes. Its standard streams stay free for its own use.
inline constexpr int worker_jobs_fd = 3;
inline constexpr int worker_results_fd = 4;

/// The values are unlike small numbers and text, so that stray bytes are not taken for a frame.
enum class FrameKind : std::uint32_t {
    job = 0xFA017201,
    result,
    error,
    exec_failed,  ///< A child sends this if its exec fails. The frame's `id` is the errno.
};

struct FrameHeader {
    FrameKind kind;
    std::uint32_t size;
    std::uint64_t id;
};

struct Frame {
    FrameKind kind;
    std::uint64_t id;
    std::string body;
};

/// `body` has at most max_message_bytes.
std::string encode_frame(FrameKind kind, std::uint64_t id, std::string_view body);

/// Reassembles frames from a pipe's bytes, however the reads split them.
class FrameReader {
public:
    enum class Fill { got_bytes, would_block, ended };

    /// Reads from `fd` once. Throws std::system_error.
    Fill fill(int fd);
    /// Returns the next complete frame, if any. Throws std::runtime_error for an invalid header.
    std::optional<Frame> next();

private:
    std::string bytes_;
};

}  // namespace faultrun::components::detail
