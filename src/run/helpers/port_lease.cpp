#include "run/helpers/port_lease.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

namespace faultrun::run {

namespace {

// The kernel gives higher ports to outgoing connections, and `fetch` refuses some lower ones.
constexpr std::uint16_t lowest_port = 12000;
constexpr std::uint16_t highest_port = 32767;
constexpr int port_draws = 1000;

template <class Address>
sys::Fd bound_socket(int family, const Address& address) {
    sys::Fd fd(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fd && ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0)
        return {};
    return fd;
}

// An abstract name is known as widely as a port is, and is freed however its owner ends.
sys::Fd lock_port(std::uint16_t port) {
    sockaddr_un name{.sun_family = AF_UNIX};
    fmt::format("faultrun-port-{}", port).copy(&name.sun_path[1], sizeof name.sun_path - 1);
    return bound_socket(AF_UNIX, name);
}

// A machine without IPv6 fails the second test in other ways.
bool is_free(std::uint16_t port) {
    if (!bound_socket(AF_INET, sockaddr_in{AF_INET, htons(port)})) return false;
    return bound_socket(AF_INET6, sockaddr_in6{AF_INET6, htons(port)}) || errno != EADDRINUSE;
}

}  // namespace

PortLease::PortLease(const std::vector<std::string>& names) {
    if (names.empty()) return;
    std::random_device random;
    std::uniform_int_distribution<std::uint16_t> draw(lowest_port, highest_port);
    for (int draws = 0; ports_.size() < names.size(); ++draws) {
        if (draws == port_draws) throw std::runtime_error("cannot find a free TCP port");
        const std::uint16_t port = draw(random);
        sys::Fd lock = lock_port(port);
        if (!lock || !is_free(port)) continue;
        locks_.push_back(std::move(lock));
        ports_.emplace_back(names[ports_.size()], std::to_string(port));
    }
}

bool is_listening(const std::string& port) {
    const std::string suffix = fmt::format(":{:04X}", std::stoi(port));
    for (const char* file : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        std::ifstream table(file);
        std::string line;
        std::getline(table, line);
        // The listening sockets come first.
        for (std::string skipped, local, state; std::getline(table, line);) {
            std::istringstream(line) >> skipped >> local >> skipped >> state;
            if (state != "0A") break;
            if (local.ends_with(suffix)) return true;
        }
    }
    return false;
}

}  // namespace faultrun::run
