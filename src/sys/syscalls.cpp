#include "sys/syscalls.hpp"

#include <seccomp.h>

#include <cstdlib>
#include <memory>

#include "sys/text.hpp"

namespace faultrun::sys {

namespace {

constexpr std::array<std::string_view, 18> names_of_families{
    "",      "read",     "write",   "open",   "close",    "sync", "stat",  "rename", "remove",
    "mkdir", "truncate", "connect", "accept", "shutdown", "wait", "spawn", "thread", "list"};

constexpr int number_limit = 512;

struct Table {
    std::vector<Syscall> rows;
    std::array<Syscall, number_limit> by_number{};
    std::array<std::string, number_limit> other_names;

    Table() {
        for (Syscall& row : syscall_rows()) {
            if (row.number < 0) row.number = ::seccomp_syscall_resolve_name(row.name.data());
            if (row.number < 0) continue;
            rows.push_back(row);
            by_number.at(row.number) = row;
        }
        for (int number = 0; number < number_limit; ++number) {
            if (by_number[number].number >= 0) continue;
            const std::unique_ptr<char, void (*)(void*)> name(
                ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), &std::free);
            other_names[number] = name ? name.get() : "syscall_" + std::to_string(number);
            by_number[number] = {.name = other_names[number], .number = number};
        }
    }
};

const Table& table() {
    static const Table instance;
    return instance;
}

}  // namespace

std::string_view family_name(Family family) {
    return names_of_families.at(static_cast<std::size_t>(family));
}

std::optional<Family> find_family(std::string_view name) {
    const std::string wanted = lower(name);
    for (std::size_t i = 1; i < names_of_families.size(); ++i) {
        if (names_of_families[i] == wanted) return static_cast<Family>(i);
    }
    return std::nullopt;
}

std::vector<std::string> family_names() {
    return {names_of_families.begin() + 1, names_of_families.end()};
}

std::span<const Syscall> syscalls() {
    return table().rows;
}

const Syscall& syscall_by_number(int number) {
    static constexpr Syscall unknown{.name = "unknown"};
    return number >= 0 && number < number_limit ? table().by_number[number] : unknown;
}

const Syscall* find_syscall(std::string_view name) {
    const std::string wanted = lower(name);
    for (const Syscall& syscall : table().by_number) {
        if (syscall.name == wanted) return &syscall;
    }
    return nullptr;
}

std::vector<std::string> syscall_names() {
    std::vector<std::string> names;
    for (const Syscall& syscall : table().by_number) {
        if (!syscall.name.starts_with("syscall_")) names.emplace_back(syscall.name);
    }
    return names;
}

bool in_family(const Syscall& syscall, Family family) {
    if (family == Family::thread) return syscall.name == "clone" || syscall.name == "clone3";
    return syscall.family == family || (family == Family::read && syscall.source != no_arg);
}

}  // namespace faultrun::sys
