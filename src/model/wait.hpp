// What a sleeping thread waits for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/frame.hpp"
#include "model/thread_id.hpp"
#include "sys/time.hpp"

namespace faultrun::inline model {

/// A peer that a fault keeps from answering.
struct Silence {
    std::size_t fault = 0;
    Duration since{};
    /// Keepalive or TCP_USER_TIMEOUT is set, so that the kernel gives up in the end.
    bool has_kernel_timer = false;
    /// The process is a server, and leaves another client's connection or request waiting.
    bool holds_up_others = false;

    bool operator==(const Silence&) const = default;
};

struct AwaitedFile {
    /// What is awaited of a pipe. One that `leaves` the program is not looked into.
    enum class Pipe : std::uint8_t { none, leaves, data, room };

    std::string target;
    int fd = -1;
    Pipe pipe = Pipe::none;
    std::vector<std::string> other_end;  ///< The processes that hold the pipe's other end.
    bool listens = false;                ///< It is a socket that waits for connections.
    std::optional<Silence> silence;

    bool operator==(const AwaitedFile&) const = default;
};

struct Wait {
    enum class For : std::uint8_t {
        unknown,
        futex,  ///< Of a kind that the stack does not show.
        condition_variable,
        semaphore,
        python_lock,
        read_write_lock,
        barrier,
        mutex,
        held_mutex,       ///< By `thread`.
        abandoned_mutex,  ///< Its holder has ended.
        thread_end,       ///< Of `thread`.
        files,
        connection,
        file_lock,  ///< Held by one of `processes`, if that is known.
        timer,
        signal,
        child,  ///< One of `processes`, if they are known.
        child_exec,
        injected_delay,
        continuation,  ///< A signal has stopped the process.
    };

    For what = For::unknown;
    bool has_timeout = false;
    ThreadId thread;
    std::vector<std::string> processes;
    std::vector<AwaitedFile> files;  ///< The first few.
    std::size_t files_left_out = 0;

    bool operator==(const Wait&) const = default;
};

/// Goroutines, asyncio tasks or Node's requests, which wait without a thread of their own. These
/// are of one process, and have the same stack, which is not empty.
struct WaitingTasks {
    std::string process;
    std::uint64_t count = 0;
    Stack stack;
};

}  // namespace faultrun::inline model
