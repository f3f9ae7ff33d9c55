#include "components/background.hpp"

#include <pthread.h>

#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace faultrun::components::detail {

SignalBlock::SignalBlock(const sigset_t& signals) {
    ::pthread_sigmask(SIG_BLOCK, &signals, &before_);
}

SignalBlock::~SignalBlock() {
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

void start_background(const char* name, std::function<void()> body) {
    sigset_t all;
    ::sigfillset(&all);
    // The new thread inherits this mask, so no signal can reach it even as it starts.
    const SignalBlock block(all);
    try {
        std::thread([name, run = std::move(body)] {
            ::pthread_setname_np(::pthread_self(), name);
            run();
        }).detach();
    } catch (const std::system_error& error) {
        throw std::system_error(error.code(), std::string("cannot start the thread ") + name);
    }
}

}  // namespace faultrun::components::detail
