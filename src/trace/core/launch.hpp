// Starts the program, seized and filtered before its first instruction.
#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "sys/fd.hpp"
#include "sys/user.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

struct Invocation {
    std::string executable;  ///< A path, already looked up.
    std::vector<std::string> argv;
    std::vector<std::string> environment;  ///< "NAME=value"
    std::string directory;
    GivenStreams streams;
    /// A process group of its own, and no descriptors but the streams. Otherwise the program
    /// shares the caller's job and inherits what the caller did.
    bool isolated = true;
    std::optional<sys::User> user;
};

class Launched {
public:
    /// Throws, naming the remedy, if the process cannot be traced.
    Launched(const Invocation& invocation, const std::vector<sock_filter>& filter);

    pid_t pid() const { return pid_; }
    /// For a process that ended before its exec: throws the reason.
    [[noreturn]] void throw_failure() const;

private:
    pid_t pid_ = -1;
    std::string executable_;
    sys::Fd failure_;
};

}  // namespace faultrun::trace
