#include "components/pool/frames.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "faultrun/components/pool.hpp"
#include "sys/fd.hpp"

namespace faultrun::components::detail {

std::string encode_frame(FrameKind kind, std::uint64_t id, std::string_view body) {
    const FrameHeader header{kind, static_cast<std::uint32_t>(body.size()), id};
    std::string bytes(sizeof header, '\0');
    std::memcpy(bytes.data(), &header, sizeof header);
    bytes.append(body);
    return bytes;
}

FrameReader::Fill FrameReader::fill(int fd) {
    std::array<char, 65536> chunk;
    const auto count = TEMP_FAILURE_RETRY(::read(fd, chunk.data(), chunk.size()));
    if (count < 0 && errno == EAGAIN) return Fill::would_block;
    if (count < 0) sys::throw_errno("cannot read its pipe");
    bytes_.append(chunk.data(), count);
    return count == 0 ? Fill::ended : Fill::got_bytes;
}

std::optional<Frame> FrameReader::next() {
    FrameHeader header{};
    if (bytes_.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, bytes_.data(), sizeof header);
    if (header.kind < FrameKind::job || header.kind > FrameKind::exec_failed ||
        header.size > max_message_bytes) {
        throw std::runtime_error("its pipe holds something other than the pool's messages");
    }
    if (bytes_.size() - sizeof header < header.size) return std::nullopt;
    Frame frame{header.kind, header.id, bytes_.substr(sizeof header, header.size)};
    bytes_.erase(0, sizeof header + header.size);
    return frame;
}

}  // namespace faultrun::components::detail
