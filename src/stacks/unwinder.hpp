// Takes the stacks of stopped threads.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/frame.hpp"
#include "model/wait.hpp"

namespace faultrun::stacks {

enum class Detail {
    /// For a reader. A thread that runs Python, JavaScript or Java gives those frames alone. Any
    /// other gives its
    /// native frames, without the runtime's on top unless there are no others.
    leading,
    /// For matching: the language's frames, then every native frame.
    all,
};

/// Remembers what it has read of each file and process, so use one for a whole run. It opens
/// nothing before the first stack. For one thread only: the tracer.
class Unwinder {
public:
    Unwinder() noexcept;
    ~Unwinder();

    /// The stack of thread `tid` of process `pid`, which the caller holds in a ptrace stop. The
    /// other threads may run. Whatever goes wrong gives fewer frames and a note.
    Stack stack(pid_t pid, pid_t tid, Detail detail = Detail::leading) noexcept;

    /// Where the process's goroutines wait, and the tasks or requests of the event loops that
    /// these threads run. All of its threads must be stopped. `process` is left for the caller.
    std::vector<WaitingTasks> tasks(pid_t pid, const std::vector<pid_t>& threads) noexcept;

    /// If the stopped thread runs Java and has loaded a class such as "com.acme.Store": whether
    /// that is the user's, and not a library's or the JDK's.
    std::optional<bool> is_users_class(pid_t pid, pid_t tid, std::string_view name) noexcept;

    /// Drops what is known of a process. Call it at exec and at exit.
    void forget(pid_t pid) noexcept;

private:
    struct State;
    State& state();

    std::unique_ptr<State> state_;
};

}  // namespace faultrun::stacks
