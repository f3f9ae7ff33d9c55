// The system calls that faultrun knows: one row each, driving filters, decoding and selectors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::sys {

/// What a scenario's `call` selects. Calls in `none` are selected by name only.
enum class Family : std::uint8_t {
    none,
    read,
    write,
    open,
    close,
    sync,
    stat,
    rename,
    remove,
    mkdir,
    truncate,
    connect,
    accept,
    shutdown,
    wait,
    spawn,
    thread,  ///< No row has it: it is a form of `clone` and `clone3`.
    list,
};

std::string_view family_name(Family family);
/// Takes a name in any case. `none` has no name.
std::optional<Family> find_family(std::string_view name);
std::vector<std::string> family_names();

/// The position of an argument, or `no_arg`.
using Arg = int;
inline constexpr Arg no_arg = -1;

/// Whether a symbolic link in a path's last component is followed.
enum class Follow : std::uint8_t { always, never, unless_flag, if_flag, as_open };

struct PathArg {
    Arg dir = no_arg;  ///< The descriptor that the path is relative to; else the working directory.
    Arg path = no_arg;
    Follow follow = Follow::always;
};

/// How a call names the bytes that it moves.
enum class Buffer : std::uint8_t {
    none,
    flat,      ///< Pointer and count in arguments 1 and 2.
    vector,    ///< An iovec array and its length in arguments 1 and 2.
    message,   ///< A msghdr in argument 1.
    messages,  ///< An mmsghdr array and its length in arguments 1 and 2.
    transfer,  ///< Between two descriptors, with the count in `count`.
};

/// How a call names the descriptors that it waits on.
enum class Waits : std::uint8_t { none, poll, select, epoll };

struct Syscall {
    std::string_view name;
    Family family = Family::none;
    Arg fd = no_arg;      ///< The descriptor that it acts on.
    Arg source = no_arg;  ///< The descriptor that a transfer reads.
    std::array<PathArg, 2> paths{};
    Buffer buffer = Buffer::none;
    Arg count = no_arg;
    Arg offset = no_arg;   ///< A file offset: a value, or for a transfer a pointer to one.
    Arg flags = no_arg;    ///< MSG_*, AT_*, O_* or RWF_* flags, by the kind of call.
    Arg address = no_arg;  ///< A sockaddr, with its length in the next argument.
    Waits waits = Waits::none;
    int number = -1;  ///< On this architecture.
};

/// The rows that exist on this architecture.
std::span<const Syscall> syscalls();

/// The row for a number. A call without a row gets one that holds only its name and number.
const Syscall& syscall_by_number(int number);

/// Any call of this architecture, with a row or not, by its name in any case.
const Syscall* find_syscall(std::string_view name);
std::vector<std::string> syscall_names();

/// Whether `call: family` covers the call. A transfer is a write, and a read of its source.
bool in_family(const Syscall& syscall, Family family);

/// Numbers are filled in only for calls newer than libseccomp 2.5, which all architectures share.
std::vector<Syscall> syscall_rows();

}  // namespace faultrun::sys
