#include "tracee.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "stacks/memory.hpp"
#include "sys/fd.hpp"

namespace faultrun::stacks::testing {
namespace {

pid_t process_of(pid_t tid) {
    const auto status = sys::read_file("/proc/" + std::to_string(tid) + "/status").value();
    const std::string key = "\nTgid:";
    return std::stoi(status.substr(status.find(key) + key.size()));
}

std::optional<Mark> mark_at(pid_t tid) {
    __ptrace_syscall_info call{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_write) return std::nullopt;
    const auto bytes = Memory(tid).bytes(call.entry.args[1], call.entry.args[2]);
    if (!bytes || !bytes->starts_with("MARK")) return std::nullopt;
    return Mark{process_of(tid), tid, bytes->substr(4)};
}

}  // namespace

Tracee::Tracee(std::vector<std::string> command, Follow follow) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (auto& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const auto nowhere = sys::open_file("/dev/null", O_WRONLY);

    held_ = ::fork();
    if (held_ < 0) sys::throw_errno("fork");
    if (held_ == 0) {
        ::dup2(nowhere.get(), STDOUT_FILENO);
        ::ptrace(PTRACE_TRACEME, 0, 0, 0);
        ::execvp(arguments[0], arguments.data());
        ::_exit(127);
    }
    int status = 0;
    ::waitpid(held_, &status, 0);
    if (!WIFSTOPPED(status)) throw std::runtime_error("cannot start " + command[0]);
    tasks_.insert(held_);
    const long children =
        follow == Follow::all ? PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0;
    ::ptrace(PTRACE_SETOPTIONS, held_, 0,
             children | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
}

Tracee::~Tracee() {
    for (const auto tid : tasks_) ::kill(tid, SIGKILL);
    int status = 0;
    for (pid_t tid = 0; (tid = ::waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status)) ::kill(tid, SIGKILL);
    }
}

std::optional<Mark> Tracee::next() {
    ::ptrace(PTRACE_SYSCALL, held_, 0, 0);
    int status = 0;
    while ((held_ = ::waitpid(-1, &status, __WALL)) > 0) {
        if (!WIFSTOPPED(status)) {
            tasks_.erase(held_);
            continue;
        }
        tasks_.insert(held_);
        long signal = WSTOPSIG(status);
        if (signal == (SIGTRAP | 0x80)) {
            if (auto found = mark_at(held_)) return found;
        }
        if ((signal & 0x7f) == SIGTRAP || signal == SIGSTOP) signal = 0;
        ::ptrace(PTRACE_SYSCALL, held_, 0, signal);
    }
    return std::nullopt;
}

Mark Tracee::mark() {
    auto found = next();
    if (!found) throw std::runtime_error("the program ended before its mark");
    return *found;
}

void Tracee::step() const {
    ::ptrace(PTRACE_SINGLESTEP, held_, 0, 0);
    ::waitpid(held_, nullptr, __WALL);
}

}  // namespace faultrun::stacks::testing
