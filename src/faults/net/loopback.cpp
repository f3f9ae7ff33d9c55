#include "faults/net/loopback.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include "trace/core/memory.hpp"

namespace faultrun::faults {

namespace {

std::string loopback_like(std::string_view like) {
    const sockaddr_in v4{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (address_family(like) == AF_INET) return std::string(trace::bytes_of(v4));
    if (address_family(like) != AF_INET6 || like.size() < sizeof(sockaddr_in6)) return "";
    sockaddr_in6 v6{.sin6_family = AF_INET6,
                    .sin6_addr = trace::from_bytes<sockaddr_in6>(like).sin6_addr};
    if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
        v6.sin6_addr.s6_addr32[3] = v4.sin_addr.s_addr;
    } else {
        v6.sin6_addr = in6addr_loopback;
    }
    return std::string(trace::bytes_of(v6));
}

}  // namespace

int address_family(std::string_view address) {
    return trace::from_bytes<sa_family_t>(address);
}

std::optional<LoopbackPort> bind_loopback(std::string_view like, int type) {
    LoopbackPort port{.address = loopback_like(like)};
    if (port.address.empty()) return std::nullopt;
    port.socket.reset(::socket(address_family(like), type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    auto* address = reinterpret_cast<sockaddr*>(port.address.data());
    auto size = static_cast<socklen_t>(port.address.size());
    if (!port.socket || ::bind(port.socket.get(), address, size) < 0 ||
        ::getsockname(port.socket.get(), address, &size) < 0) {
        return std::nullopt;
    }
    return port;
}

}  // namespace faultrun::faults
