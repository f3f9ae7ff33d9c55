#include "run/helpers/process_tree.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "sys/fd.hpp"
#include "sys/syscalls.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

namespace proc = trace::proc;

// A runtime's timers use a little time, and wake its threads by writing a few bytes.
constexpr int busy_from_one_in = 20;
constexpr std::uint64_t housekeeping_bytes = 32;

// The folder in /proc stands for one process, even after its id has gone to another.
bool send_signal(const sys::Fd& folder, int signal) {
    return ::syscall(SYS_pidfd_send_signal, folder.get(), signal, nullptr, 0) == 0;
}

sys::Fd open_process(pid_t pid) {
    return sys::Fd(::open(proc::path(pid, "").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void collect_children(pid_t parent, const sys::Fd& parents_folder, std::vector<sys::Fd>& found) {
    for (const pid_t child : proc::children(parent)) {
        const sys::Fd folder = open_process(child);
        if (!folder || proc::status(child).parent != parent || !send_signal(parents_folder, 0))
            continue;
        found.emplace_back(::dup(folder.get()));
        collect_children(child, folder, found);
    }
}

std::uint64_t bytes_moved(pid_t pid) {
    std::ifstream counts(proc::path(pid, "io"));
    std::string name;
    std::uint64_t read = 0;
    std::uint64_t written = 0;
    counts >> name >> read >> name >> written;
    return read + written;
}

Duration busy_time(pid_t pid) {
    Duration total{};
    std::error_code error;
    for (std::filesystem::directory_iterator task(proc::path(pid, "task"), error), end; task != end;
         task.increment(error)) {
        if (const auto time = proc::cpu_time(std::stoi(task->path().filename())))
            total += time->running + time->queued;
    }
    return total;
}

bool waits_for_time_or_disk(pid_t pid) {
    const auto sleep = proc::sleeping_in(pid);
    if (!sleep) return false;
    const std::string_view name = sys::syscall_by_number(sleep->number).name;
    const bool watches_nothing = (name.find("select") != name.npos && sleep->args[0] == 0) ||
                                 ((name == "poll" || name == "ppoll") && sleep->args[1] == 0);
    return name.ends_with("nanosleep") || watches_nothing || proc::status(pid).state == 'D';
}

}  // namespace

void signal_descendants(int signal) {
    std::vector<sys::Fd> found;
    collect_children(::getpid(), open_process(::getpid()), found);
    for (const sys::Fd& process : found) send_signal(process, signal);
}

bool ProgressMeter::has_advanced() {
    std::vector<pid_t> processes = proc::children(::getpid());
    std::uint64_t bytes = 0;
    Duration busy{};
    bool waits = false;
    for (std::size_t i = 0; i < processes.size(); ++i) {
        const pid_t pid = processes[i];
        bytes += bytes_moved(pid);
        busy += busy_time(pid);
        waits = waits || waits_for_time_or_disk(pid);
        for (const pid_t child : proc::children(pid)) processes.push_back(child);
    }
    const Duration interval = Clock::now() - std::exchange(time_, Clock::now());
    const bool moved = bytes - std::exchange(bytes_, bytes) > housekeeping_bytes;
    const bool computed = busy - std::exchange(busy_, busy) > interval / busy_from_one_in;
    return std::exchange(processes_, processes) != processes || moved || computed || waits;
}

}  // namespace faultrun::run
