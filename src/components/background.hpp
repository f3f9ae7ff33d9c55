// Threads that stay out of their program's way.
#pragma once

#include <csignal>
#include <functional>

namespace faultrun::components::detail {

/// Blocks signals in the calling thread for as long as it lives.
class SignalBlock {
public:
    explicit SignalBlock(const sigset_t& signals);
    SignalBlock(const SignalBlock&) = delete;
    SignalBlock& operator=(const SignalBlock&) = delete;
    ~SignalBlock();

private:
    sigset_t before_{};
};

/// Runs `body` in a thread with every signal blocked. It so never takes a signal meant for the
/// program, and its own SIGPIPE or SIGXFSZ is just an errno. The thread is detached, because one
/// that is stuck in the kernel could not be joined: `body` must own what it uses.
void start_background(const char* name, std::function<void()> body);

}  // namespace faultrun::components::detail
