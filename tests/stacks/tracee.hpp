// The least tracer that can hold a program at a chosen write.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace faultrun::stacks::testing {

/// A thread that is stopped on its way into a write whose bytes start with "MARK".
struct Mark {
    pid_t pid = 0;
    pid_t tid = 0;
    /// The rest of the bytes, in which programs say where they believe they are.
    std::string text;
};

/// Tasks that are followed halt at their next system call while one is held. Others run freely.
enum class Follow { all, main_thread };

/// Standard output goes nowhere. What is left is killed with it.
class Tracee {
public:
    explicit Tracee(std::vector<std::string> command, Follow follow = Follow::all);
    Tracee(const Tracee&) = delete;
    Tracee& operator=(const Tracee&) = delete;
    ~Tracee();

    /// Runs on to the next mark, at which only that thread is held. Nothing once all has ended.
    std::optional<Mark> next();

    /// The same, but throws if there is none.
    Mark mark();

    /// Runs the held thread for one instruction.
    void step() const;

private:
    pid_t held_ = 0;
    std::set<pid_t> tasks_;
};

}  // namespace faultrun::stacks::testing
