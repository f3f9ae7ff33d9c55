// The messages between a pool and its workers: a fixed header, then the bytes that it announces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace faultrun::components::detail {

/// A worker's ends of its two pipes. Its standard streams stay free for its own use.
inline constexpr int worker_jobs_fd = 3;
inline constexpr int worker_results_fd = 4;

/// Far from small numbers and from text, so that stray bytes do not pass for a frame.
enum class FrameKind : std::uint32_t {
    job = 0xFA017201,
    result,
    error,
    exec_failed,  ///< From a child that never became a worker. Its `id` is the errno.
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

/// Puts frames together from a pipe's bytes, however those are cut up.
class FrameReader {
public:
    enum class Fill { got_bytes, would_block, ended };

    /// One read. Throws std::system_error.
    Fill fill(int fd);
    /// The next whole frame, if one has arrived. Throws std::runtime_error on bytes that are none.
    std::optional<Frame> next();

private:
    std::string bytes_;
};

}  // namespace faultrun::components::detail
