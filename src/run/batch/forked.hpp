// A function run in a child process.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::run {

/// How often a wait calls its `meanwhile`.
constexpr Duration meanwhile_interval = std::chrono::milliseconds(50);

/// The child gets sys::end_request() when its owner is destroyed or dies, and should then unwind by
/// sys::Interrupted. Signals from outside are left to its owner. The caller must have no other
/// threads.
class Forked {
public:
    explicit Forked(const std::function<std::string()>& work);
    Forked(const Forked&) = delete;
    Forked& operator=(const Forked&) = delete;
    ~Forked();

    /// What the function returned, once it has. What it threw is thrown as std::runtime_error.
    std::optional<std::string> poll();
    /// Calls `meanwhile` every so often.
    std::string wait(const std::function<void()>& meanwhile = {});
    /// Acts only once: a second request would cut its winding up short.
    void ask_to_end();
    /// Negative once it has been reaped.
    pid_t pid() const { return pid_; }

private:
    sys::Fd result_;
    pid_t pid_ = -1;
    bool asked_ = false;
};

}  // namespace faultrun::run
