#include "faults/net/packet_drop.hpp"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>
#include <vector>

#include "faults/net/loopback.hpp"
#include "faults/net/own_socket.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::faults {

namespace {

constexpr int highest_ttl = 255;

// An IPv6 socket may carry IPv4 too.
bool set_least_ttl(const sys::Fd& socket, int ttl) {
    return set_option(socket, IPPROTO_IP, IP_MINTTL, ttl) &&
           (get_option(socket, SOL_SOCKET, SO_DOMAIN) != AF_INET6 ||
            set_option(socket, IPPROTO_IPV6, IPV6_MINHOPCOUNT, ttl));
}

bool set_key(const sys::Fd& socket, const std::string& peer, std::uint16_t length) {
    tcp_md5sig key{};
    key.tcpm_addr = trace::from_bytes<sockaddr_storage>(peer);
    key.tcpm_keylen = length;
    // The program may hold both ends, and with one key they would accept each other's packets.
    const in_port_t port = trace::from_bytes<sockaddr_in>(peer).sin_port;
    std::memcpy(key.tcpm_key, &port, sizeof port);
    return set_option(socket, IPPROTO_TCP, TCP_MD5SIG, key);
}

sock_filter step(int code, std::uint32_t value, std::uint8_t skip_unless = 0) {
    return {static_cast<std::uint16_t>(code), 0, skip_unless, value};
}

sock_filter load_from_ip_header(int size, int offset) {
    return step(BPF_LD | size | BPF_ABS, static_cast<std::uint32_t>(SKF_NET_OFF + offset));
}

// A sender is known by its port and the last four bytes of its address, which IPv4 has too.
std::vector<sock_filter> filter_against(const std::set<std::string>& senders) {
    constexpr int equals = BPF_JMP | BPF_JEQ | BPF_K;
    if (senders.empty()) return {step(BPF_RET, 0)};
    std::vector<sock_filter> code{load_from_ip_header(BPF_B, 0),
                                  step(BPF_ALU | BPF_RSH | BPF_K, 4),
                                  step(equals, 4, 2),
                                  load_from_ip_header(BPF_W, 12),
                                  step(BPF_JMP | BPF_JA, 1),
                                  load_from_ip_header(BPF_W, 20),
                                  step(BPF_MISC | BPF_TAX, 0)};
    for (const std::string& sender : senders) {
        const auto v4 = trace::from_bytes<sockaddr_in>(sender);
        const std::uint32_t host =
            address_family(sender) == AF_INET
                ? v4.sin_addr.s_addr
                : trace::from_bytes<sockaddr_in6>(sender).sin6_addr.s6_addr32[3];
        code.insert(code.end(),
                    {step(BPF_LD | BPF_H | BPF_ABS, 0), step(equals, ntohs(v4.sin_port), 3),
                     step(BPF_MISC | BPF_TXA, 0), step(equals, ntohl(host), 1), step(BPF_RET, 0)});
    }
    code.push_back(step(BPF_RET, UINT32_MAX));
    return code;
}

}  // namespace

bool drop_incoming(const sys::Fd& socket) {
    if (set_least_ttl(socket, highest_ttl)) return true;
    accept_incoming(socket);
    return false;
}

void accept_incoming(const sys::Fd& socket) {
    set_least_ttl(socket, 0);
}

bool drop_both_ways(const sys::Fd& socket, const std::string& peer) {
    return set_key(socket, peer, sizeof(in_port_t));
}

void accept_both_ways(const sys::Fd& socket, const std::string& peer) {
    set_key(socket, peer, 0);
}

bool drop_datagrams(const sys::Fd& socket, const std::set<std::string>& senders) {
    std::vector<sock_filter> code = filter_against(senders);
    return code.size() <= BPF_MAXINSNS &&
           set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER,
                      sock_fprog{static_cast<unsigned short>(code.size()), code.data()});
}

void accept_datagrams(const sys::Fd& socket) {
    set_option(socket, SOL_SOCKET, SO_DETACH_FILTER, 0);
}

}  // namespace faultrun::faults
