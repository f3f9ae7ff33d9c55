// Socket addresses as text.
#pragma once

#include <string>
#include <string_view>

#include "trace/decode/call.hpp"

namespace faultrun::trace {

/// For the bytes of a sockaddr: "127.0.0.1:80", "[::1]:80", "unix:PATH", "unix:@NAME", or "" for
/// any other family and an unnamed socket. An IPv4 address mapped into IPv6 reads as IPv4.
std::string address_text(std::string_view bytes);

/// The address that a connect or a send names, and where it is in the caller's memory.
struct NamedAddress {
    std::uint64_t place = 0;
    std::string bytes;
};
NamedAddress named_address(const Call& call);

}  // namespace faultrun::trace
