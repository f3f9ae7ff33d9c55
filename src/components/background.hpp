// Background threads that receive none of the program's signals.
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

/// Runs `body` in a thread with every signal blocked, so it takes no signal meant for the program,
/// and sees EPIPE or EFBIG instead of SIGPIPE or SIGXFSZ. The thread is detached, because one that
/// is stuck in the kernel could not be joined. So `body` must own what it uses.
void start_background(const char* name, std::function<void()> body);

}  // namespace faultrun::components::detail
