// Whether a thread sleeps, as /proc tells it.

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/catch.hpp"
#include "trace/core/proc.hpp"

TEST_CASE("a thread that has been woken no longer sleeps, though it has yet to run") {
    constexpr int rounds = 200;
    const faultrun::sys::Pipe pipe = faultrun::sys::make_pipe();
    std::atomic<pid_t> tid = 0;
    std::atomic<int> bytes_read = 0;
    const std::jthread reader([&] {
        tid = ::gettid();
        for (char byte = 0; bytes_read < rounds && ::read(pipe.read.get(), &byte, 1) == 1;)
            ++bytes_read;
    });
    while (tid == 0) ::sched_yield();

    const faultrun::trace::proc::SleepProbe probe(tid);
    const auto sleeps_in_read = [&] {
        const auto sleep = probe.sleep();
        return sleep && sleep->number == SYS_read;
    };
    int mistakes = 0;
    for (int round = 0; round < rounds; ++round) {
        while (bytes_read < round || !sleeps_in_read()) ::sched_yield();
        faultrun::sys::write_all(pipe.write.get(), "x", "the pipe");
        if (sleeps_in_read() && bytes_read == round) ++mistakes;
    }
    CHECK(mistakes == 0);
}
