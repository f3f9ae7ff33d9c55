#include "run/helpers/channel.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "sys/time.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::run {

namespace {

using Header = std::array<std::int64_t, 2>;

}  // namespace

Channel::Channel() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0)
        sys::throw_errno("socketpair");
    reader_.reset(ends[0]);
    writer_.reset(ends[1]);
}

void Channel::send(const Message& message) const {
    const Header header{static_cast<std::int64_t>(message.kind), message.value};
    const std::string bytes = std::string(trace::bytes_of(header)) + message.text;
    TEMP_FAILURE_RETRY(::send(writer_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

void Channel::deliver(const Message& message) const {
    send(message);
    send({Message::Kind::nothing});
    const Time limit = Clock::now() + std::chrono::seconds(1);
    int unread = 0;
    while (::ioctl(writer_.get(), SIOCOUTQ, &unread) == 0 && unread > 0 && Clock::now() < limit)
        ::usleep(100);
}

std::optional<Message> Channel::receive() const {
    std::array<char, sizeof(Header) + Message::longest_text> bytes;
    const auto size = ::recv(reader_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size <= 0) return std::nullopt;
    Header header{};
    std::memcpy(header.data(), bytes.data(), sizeof header);
    return Message{static_cast<Message::Kind>(header[0]), header[1],
                   std::string(bytes.begin() + sizeof header, bytes.begin() + size)};
}

}  // namespace faultrun::run
