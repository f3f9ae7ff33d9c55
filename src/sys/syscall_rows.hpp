// The rows behind sys/syscalls.hpp, for every architecture.
#pragma once

#include <vector>

#include "sys/syscalls.hpp"

namespace faultrun::sys {

/// Numbers are filled in only for calls newer than libseccomp 2.5, which all architectures share.
std::vector<Syscall> syscall_rows();

}  // namespace faultrun::sys
