// Socket options with which an ordinary user can make the kernel drop packets. Each function
// returns whether the kernel took the option.
#pragma once

#include <set>
#include <string>

#include "sys/fd.hpp"

namespace faultrun::faults {

/// For TCP, in any state. The socket asks for a higher time to live than packets are sent with.
bool drop_incoming(const sys::Fd& socket);
void accept_incoming(const sys::Fd& socket);

/// For a TCP connection. The socket signs its packets and wants the peer's signed, so each side
/// drops the other's. `peer` is the bytes of a sockaddr.
bool drop_both_ways(const sys::Fd& socket, const std::string& peer);
void accept_both_ways(const sys::Fd& socket, const std::string& peer);

/// For UDP: what comes from these addresses, or from anywhere if there are none.
bool drop_datagrams(const sys::Fd& socket, const std::set<std::string>& senders);
void accept_datagrams(const sys::Fd& socket);

}  // namespace faultrun::faults
