// Socket addresses as text.
#pragma once

#include <string>
#include <string_view>

namespace faultrun::trace {

/// For the bytes of a sockaddr: "127.0.0.1:80", "[::1]:80", "unix:PATH", "unix:@NAME", or "" for
/// any other family and an unnamed socket. An IPv4 address mapped into IPv6 reads as IPv4.
std::string address_text(std::string_view bytes);

}  // namespace faultrun::trace
