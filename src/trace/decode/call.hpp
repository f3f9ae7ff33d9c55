// A system call of a traced program, as values.
#pragma once

#include <sys/types.h>

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sys/syscalls.hpp"
#include "sys/time.hpp"

namespace faultrun::trace {

/// A value that costs a look into /proc or the tracee, so it is made on first use. It shows the
/// moment of that use, so code that changes its source, or keeps it past the stop, captures it.
template <class T>
class Lazy {
public:
    Lazy(T value = {}) : value_(std::move(value)) {}

    void defer(std::function<T()> make) { make_ = std::move(make); }
    /// Makes the value now, if it is not made yet.
    void capture() const {
        if (!make_) return;
        value_ = make_();
        make_ = nullptr;
    }
    const T& operator*() const {
        capture();
        return value_;
    }
    bool is_made() const { return !make_; }
    const T* operator->() const { return &**this; }

private:
    mutable T value_;
    mutable std::function<T()> make_;
};

/// Names a file, pipe or socket under any path or number, in any process.
struct FileId {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    auto operator<=>(const FileId&) const = default;
};

/// A thread. Its names come from lineage, so they are the same from run to run.
struct Caller {
    pid_t pid = 0;
    pid_t tid = 0;
    std::string process;     ///< "1.2" is the program's second child.
    int thread = 1;          ///< In order of creation within the process.
    std::string program;     ///< The base name of the executable.
    std::string started_as;  ///< The base name given to exec: a script's or a link's.

    bool is_main() const { return pid == tid; }
    /// "1.2:3"
    std::string thread_id() const { return process + ':' + std::to_string(thread); }
};

/// What a call acts on: an open descriptor, or a resolved path.
struct Target {
    enum class Type : std::uint8_t { missing, regular, directory, device, pipe, socket, other };

    Type type = Type::missing;
    int fd = -1;
    bool is_source = false;  ///< The side that a transfer reads.
    FileId id;
    Lazy<std::uint64_t> size;  ///< Read it before the call is made.
    /// Absolute and resolved. Empty for sockets and unnamed pipes; a label for Type::other.
    std::string path;
    /// Places that resolving the path went through and left again, by `..` or a link.
    std::vector<std::string> via;
    /// 0, 1 or 2, if this is a stream that the program was given.
    std::optional<int> stream;
    bool drained = false;        ///< A pipe that faultrun reads.
    Lazy<bool> writable = true;  ///< False for a descriptor that is not open for writing.
    /// "127.0.0.1:80", "[::1]:80" or "unix:/path". Empty if there is none.
    Lazy<std::string> peer;
    /// A socket's own address, written in the same way.
    Lazy<std::string> local;
    /// It is a stream socket, whose `peer` changes only by a call that Call::connects.
    Lazy<bool> has_fixed_peer = false;
    /// The program reached it by another path than `path`, which a bind mount joins to that.
    bool by_bind_mount = false;

    bool is_file() const { return type <= Type::device; }
    /// Whether a signal can interrupt a call on it.
    bool may_block() const { return type >= Type::device; }
};

using Args = std::array<std::uint64_t, 6>;

struct Call {
    std::uint64_t id = 0;  ///< A restarted call keeps it.
    Caller caller;
    const sys::Syscall* syscall = nullptr;
    Args args{};
    Time started;
    bool by_loader = false;
    bool restarted = false;
    bool watched = false;  ///< A filter stopped it, so the listener heard of its start.
    Lazy<std::vector<Target>> targets;
    Lazy<std::uint64_t> bytes;  ///< How many it asks to move.
    Lazy<std::string> thread_name;

    bool is(std::string_view name) const { return syscall->name == name; }
    /// An argument of C type int; the register's upper half means nothing.
    int int_arg(sys::Arg position) const { return static_cast<int>(args.at(position)); }
    /// The call's flags, or 0 if it takes none.
    std::uint64_t flags() const { return syscall->flags == sys::no_arg ? 0 : args[syscall->flags]; }
    /// For the send and recv calls, their MSG_* flags.
    std::uint64_t message_flags() const;
    /// Whether it is a connect, or a send that makes a connection by TCP Fast Open.
    bool connects() const;
    /// What the call acts on in the first place, if anything.
    const Target* target() const { return targets->empty() ? nullptr : &targets->front(); }
    bool acts_on(Target::Type type) const { return target() != nullptr && target()->type == type; }
    /// False for the forms of a call that are outside its row's family: a futex wake, a new thread,
    /// an msync that does not wait.
    bool is_typical() const;
    /// The family of this form of the call.
    sys::Family family() const;
};

/// The futex operations that belong to the family `wait`.
extern const std::array<int, 5> futex_waits;

/// The CLONE_* flags of a clone or clone3, and 0 for any other call.
std::uint64_t clone_flags(pid_t tid, int syscall, const Args& args);

/// For the open family, its O_* flags.
std::uint64_t open_flags(const Call& call);

/// Whether the call is an ioctl that makes one file share another's blocks. Its targets are the
/// file that it changes and the source.
bool is_clone(const Call& call);

}  // namespace faultrun::trace
