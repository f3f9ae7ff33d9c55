// Prints and times the stack at each write of "MARK..." that a command makes.
#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "stacks/unwinder.hpp"
#include "sys/time.hpp"
#include "tracee.hpp"

using namespace faultrun;
using namespace faultrun::stacks;

namespace {

void measure(const testing::Mark& mark, Detail detail) {
    Unwinder unwinder;
    Stack stack;
    std::vector<double> times(1001);
    for (auto& time : times) {
        const auto start = Clock::now();
        stack = unwinder.stack(mark.pid, mark.tid, detail);
        time = seconds(Clock::now() - start);
    }
    const auto first = times.front();
    std::ranges::sort(times);
    fmt::print("{}: {} frames, first {:.1f} ms, median {:.0f} us\n",
               detail == Detail::all ? "all" : "leading", stack.frames.size(), first * 1e3,
               times[times.size() / 2] * 1e6);
    for (const auto& frame : stack.frames) {
        fmt::print("  {} {}\n", frame.runtime ? ' ' : '*', describe(frame));
    }
    if (!stack.note.empty()) fmt::print("  note: {}\n", stack.note);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 2) {
        fmt::print(stderr, "usage: stacks_benchmark PROGRAM [ARGUMENT...]\n");
        return 2;
    }
    try {
        testing::Tracee tracee({argv + 1, argv + argc});
        while (const auto mark = tracee.next()) {
            measure(*mark, Detail::leading);
            measure(*mark, Detail::all);
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
}
