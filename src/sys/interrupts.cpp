#include "sys/interrupts.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

namespace faultrun::sys {

int end_request() {
    return SIGRTMIN;
}

Interrupts::Interrupts(Source source) : source_(source) {
    sigset_t set;
    ::sigemptyset(&set);
    for (const int signal : {source == parent ? end_request() : SIGTERM, SIGCHLD})
        ::sigaddset(&set, signal);
    if (source != parent) {
        ::sigaddset(&set, SIGINT);
        struct sigaction hangup {};
        ::sigaction(SIGHUP, nullptr, &hangup);
        if (hangup.sa_handler != SIG_IGN) ::sigaddset(&set, SIGHUP);
    }
    // An inherited SIG_IGN would make the kernel reap children unseen.
    ::signal(SIGCHLD, SIG_DFL);
    ::sigprocmask(SIG_BLOCK, &set, nullptr);
    signals_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_) throw_errno("signalfd");
}

void Interrupts::wait(std::vector<pollfd>& fds, Time deadline) const {
    const auto left = std::clamp<Duration>(deadline - Clock::now(), {}, std::chrono::hours(1));
    const timespec timeout{left.count() / 1'000'000'000, left.count() % 1'000'000'000};
    fds.push_back({signals_.get(), POLLIN, 0});
    const int ready = ::ppoll(fds.data(), fds.size(), &timeout, nullptr);
    const bool signalled = fds.back().revents != 0;
    fds.pop_back();
    if (ready < 0 && errno != EINTR) throw_errno("ppoll");
    if (!signalled) return;

    std::array<signalfd_siginfo, 4> infos;
    const auto size = ::read(signals_.get(), infos.data(), sizeof infos);
    for (long i = 0; i < size / static_cast<long>(sizeof infos[0]); ++i) {
        const auto signal = static_cast<int>(infos[i].ssi_signo);
        if (signal == SIGCHLD) continue;
        const bool typed =
            source_ == shared_terminal && signal == SIGINT && infos[i].ssi_code == SI_KERNEL;
        if (!typed || (passed_on_ && Clock::now() - *passed_on_ < std::chrono::seconds(2)))
            throw Interrupted(signal);
        passed_on_ = Clock::now();
    }
}

void Interrupts::wait(Time deadline) const {
    std::vector<pollfd> none;
    wait(none, deadline);
}

void reset_signals() noexcept {
    // This discards a SIGTERM that was sent to faultrun's group while the child was still in it.
    ::signal(SIGTERM, SIG_IGN);
    for (int signal = 1; signal < NSIG; ++signal) ::signal(signal, SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace faultrun::sys
