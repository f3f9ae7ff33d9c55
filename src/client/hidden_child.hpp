// Runs a program as a child that the calling process's SIGCHLD handler and wait() never see.
#pragma once

#include <string>
#include <vector>

#include "sys/wait_status.hpp"

namespace faultrun::client {

struct ProcessResult {
    sys::Exit exit;
    std::string out;
    std::string err;
};

/// Runs the file `argv[0]` with no input, default signals, no other descriptors and a process group
/// of its own, and waits for it. It gets SIGTERM if the caller dies. Throws std::system_error.
ProcessResult run_hidden(const std::vector<std::string>& argv, const std::vector<std::string>& env);

}  // namespace faultrun::client
