#include "trace/filter/watch.hpp"

#include <algorithm>

namespace faultrun::trace {

void Plan::add_calls(const std::vector<int>& syscalls) {
    for (const int number : syscalls) watches.push_back({number});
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
