// Copies descriptors between the tracer and a tracee.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "faults/engine/fault_handler.hpp"
#include "sys/fd.hpp"

namespace faultrun::faults {

/// A descriptor of the tracer's for a tracee's socket, or none if it is out of reach. Where the
/// kernel does not allow pidfd_getfd, one of the holder's threads must be stopped.
sys::Fd borrow_socket(World& world, const Held& socket);
/// The same by pidfd_getfd alone, which disturbs no thread.
sys::Fd take_by_pidfd(pid_t pid, int fd, FileId id);

/// Puts `socket` in the place of each of these descriptors, whose processes must be stopped.
/// Returns whether that was done for any.
bool replace_sockets(World& world, const std::vector<Held>& places, const sys::Fd& socket);

/// sendmsg and recvmsg with SCM_RIGHTS, without waiting. They return a count or a negative errno.
ssize_t send_message(const sys::Fd& socket, std::string_view bytes,
                     const std::vector<sys::Fd>& rights);
ssize_t receive_message(const sys::Fd& socket, std::string& room, std::vector<sys::Fd>& rights);

}  // namespace faultrun::faults
