// A process pool as it is usually written: a pipe of jobs to each worker, and one pipe of results
// that they share. Its flaws: a worker reports a failed send through the pipe that just failed,
// and the parent counts results without watching the workers that owe them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "sys/fd.hpp"

namespace faultrun::components::program {

/// Jobs and results are single lines of text.
class NaivePool {
public:
    NaivePool(const std::vector<std::string>& command, int workers);
    ~NaivePool();

    /// Assigns the jobs round-robin, and returns their results in the same order.
    std::vector<std::string> map(const std::vector<std::string>& jobs);

private:
    struct Worker {
        pid_t pid;
        sys::Fd jobs;
    };

    sys::Pipe results_ = sys::make_pipe();
    std::string unread_;
    std::vector<Worker> workers_;
};

/// A worker's main loop, on its stdin and stdout.
void naive_serve(const std::function<std::string(const std::string&)>& work);

}  // namespace faultrun::components::program
