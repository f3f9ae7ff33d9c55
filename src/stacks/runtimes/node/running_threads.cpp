#include "stacks/runtimes/node/running_threads.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "sys/fd.hpp"

namespace faultrun::stacks::node {
namespace {

/// For a machine that gives the thread no processor.
constexpr std::chrono::seconds longest_wait{1};

bool is_running(const std::filesystem::path& task) {
    const std::string stat = sys::read_file(task / "stat").value_or("");
    const auto name_end = stat.rfind(") ");
    // A thread in a page fault is as good as running.
    return name_end != stat.npos && (stat[name_end + 2] == 'R' || stat[name_end + 2] == 'D');
}

Duration time_used(const std::filesystem::path& task) {
    const std::string numbers = sys::read_file(task / "schedstat").value_or("");
    const Duration used(std::strtoll(numbers.c_str(), nullptr, 10));
    // Not every kernel keeps the count.
    return used.count() > 0 ? used : Clock::now().time_since_epoch();
}

}  // namespace

void let_run(pid_t tid, Threads which, Duration processor_time) {
    const auto deadline = Clock::now() + longest_wait;
    std::error_code error;
    std::filesystem::directory_iterator tasks(fmt::format("/proc/{}/task", tid), error);
    // The kernel lists the main thread first.
    for (; tasks != std::filesystem::directory_iterator(); tasks.increment(error)) {
        const auto& task = tasks->path();
        const Duration enough = time_used(task) + processor_time;
        while (is_running(task) && time_used(task) < enough && Clock::now() < deadline)
            std::this_thread::sleep_for(std::chrono::microseconds(50));
        if (which == Threads::main) break;
    }
}

}  // namespace faultrun::stacks::node
