#include "sys/names.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>

#include "sys/text.hpp"

namespace faultrun::sys {

namespace {
constexpr int last_errno = EHWPOISON;
}

std::string errno_name(int error) {
    const char* name = ::strerrorname_np(error);
    return name != nullptr ? name : "errno " + std::to_string(error);
}

std::optional<int> errno_number(std::string_view name) {
    const std::string wanted = lower(name);
    if (wanted == "ewouldblock") return EWOULDBLOCK;
    if (wanted == "enotsup") return ENOTSUP;
    if (wanted == "edeadlock") return EDEADLOCK;
    for (int error = 1; error <= last_errno; ++error) {
        const char* known = ::strerrorname_np(error);
        if (known != nullptr && lower(known) == wanted) return error;
    }
    return std::nullopt;
}

std::vector<std::string> errno_names() {
    std::vector<std::string> names{"EWOULDBLOCK", "ENOTSUP", "EDEADLOCK"};
    for (int error = 1; error <= last_errno; ++error) {
        if (const char* name = ::strerrorname_np(error)) names.emplace_back(name);
    }
    return names;
}

std::string signal_name(int signal) {
    if (const char* name = ::sigabbrev_np(signal)) return std::string("SIG") + name;
    if (signal == SIGRTMIN) return "SIGRTMIN";
    if (signal > SIGRTMIN && signal <= SIGRTMAX) {
        return "SIGRTMIN+" + std::to_string(signal - SIGRTMIN);
    }
    return "signal " + std::to_string(signal);
}

std::optional<int> signal_number(std::string_view name) {
    const std::string given = lower(name);
    const std::string wanted = given.starts_with("sig") ? given : "sig" + given;
    if (wanted == "sigio") return SIGIO;
    if (wanted == "sigrtmax") return SIGRTMAX;
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
        if (lower(signal_name(signal)) == wanted || std::to_string(signal) == given) return signal;
    }
    return std::nullopt;
}

std::vector<std::string> signal_names() {
    std::vector<std::string> names;
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
        if (auto name = signal_name(signal); name.starts_with("SIG")) names.push_back(name);
    }
    return names;
}

}  // namespace faultrun::sys
