#include "trace/decode/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "trace/core/memory.hpp"

namespace faultrun::trace {

namespace {

std::string host_text(int family, const void* host) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return ::inet_ntop(family, host, text.data(), text.size());
}

}  // namespace

NamedAddress named_address(const Call& call) {
    std::uint64_t place = 0;
    std::uint64_t size = 0;
    if (const sys::Arg at = call.syscall->address; at != sys::no_arg) {
        place = call.args[at];
        size = static_cast<socklen_t>(call.args[at + 1]);
    } else if (call.is("sendmsg") || call.is("sendmmsg")) {
        const auto header = peek<msghdr>(call.caller.tid, call.args[1]).value_or(msghdr{});
        place = reinterpret_cast<std::uint64_t>(header.msg_name);
        size = header.msg_namelen;
    }
    if (place == 0) return {};
    return {place, peek_bytes(call.caller.tid, place, std::min(size, sizeof(sockaddr_storage)))};
}

std::string address_text(std::string_view bytes) {
    if (bytes.size() <= sizeof(sa_family_t)) return "";
    switch (from_bytes<sa_family_t>(bytes)) {
        case AF_INET: {
            const auto in = from_bytes<sockaddr_in>(bytes);
            return fmt::format("{}:{}", host_text(AF_INET, &in.sin_addr), ntohs(in.sin_port));
        }
        case AF_INET6: {
            const auto in = from_bytes<sockaddr_in6>(bytes);
            const std::string host = IN6_IS_ADDR_V4MAPPED(&in.sin6_addr)
                                         ? host_text(AF_INET, &in.sin6_addr.s6_addr[12])
                                         : '[' + host_text(AF_INET6, &in.sin6_addr) + ']';
            return fmt::format("{}:{}", host, ntohs(in.sin6_port));
        }
        case AF_UNIX: {
            std::string_view name = bytes.substr(offsetof(sockaddr_un, sun_path));
            const bool abstract = name[0] == '\0';
            if (abstract) name.remove_prefix(1);
            return fmt::format("unix:{}{}", abstract ? "@" : "", name.substr(0, name.find('\0')));
        }
        default: return "";
    }
}

}  // namespace faultrun::trace
