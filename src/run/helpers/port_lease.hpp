// The TCP ports of one run.
#pragma once

#include <string>
#include <vector>

#include "model/scenario.hpp"
#include "sys/fd.hpp"

namespace faultrun::run {

/// Gives each name a free port, which no other run of any faultrun gets while this lives.
class PortLease {
public:
    explicit PortLease(const std::vector<std::string>& names);

    const Variables& ports() const { return ports_; }

private:
    Variables ports_;
    std::vector<sys::Fd> locks_;
};

/// Whether a TCP socket listens on the port. It asks the kernel, so the listener notices nothing.
bool is_listening(const std::string& port);

}  // namespace faultrun::run
