#include "trace/filter/watch.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

namespace faultrun::trace {

void Plan::add_calls(const std::vector<int>& syscalls) {
    for (const int number : syscalls) watches.push_back({number});
}

std::vector<Watch> connecting_calls() {
    const auto opens_fast = [](sys::Arg flags) {
        return Condition{flags, Condition::Test::has_bits, MSG_FASTOPEN};
    };
    return {{SYS_connect},
            {.syscall = SYS_sendto, .only_if = opens_fast(3)},
            {.syscall = SYS_sendmsg, .only_if = opens_fast(2)}};
}

std::vector<int> syscalls_of(std::initializer_list<sys::Family> families,
                             std::initializer_list<std::string_view> names) {
    std::vector<int> numbers;
    for (const sys::Syscall& syscall : sys::syscalls()) {
        if (std::ranges::count(families, syscall.family) > 0) numbers.push_back(syscall.number);
    }
    for (const std::string_view name : names) {
        if (const sys::Syscall* syscall = sys::find_syscall(name))
            numbers.push_back(syscall->number);
    }
    return numbers;
}

}  // namespace faultrun::trace
