// The calls by which a process comes to hold a descriptor, or loses one.
#pragma once

#include <optional>
#include <vector>

#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

/// The calls that can make a descriptor of this sort out of none.
std::vector<Watch> makers_of(Interest::Among among, bool only_writable);
/// The calls that copy `fd` to another number.
std::vector<Watch> copiers_of(int fd);
/// The calls that close `fd`, or put something else in its place.
std::vector<Watch> removers_of(int fd);
/// Whether the call may do that to some descriptor.
bool may_remove(const Call& call);
/// The calls that make a Unix socket, and those that may then bring any descriptor through it.
std::vector<Watch> unix_socket_makers();
std::vector<Watch> receivers();

enum class FdCreation : std::uint8_t {
    none,
    opened,  ///< Whatever the call's path names.
    copied,  ///< The call's own target, at a number that the kernel picks.
    placed,  ///< The same, at the number in argument 1.
    made,    ///< Something that only the result can show.
};
FdCreation fd_creation_by(const Call& call);

/// For `opened` and `copied`: the number that the call will give if no other thread takes it first.
/// Nothing if the call is bound to fail.
std::optional<int> number_due(const Call& call);

bool makes_unix_socket(const Call& call);

/// The descriptors that a call has brought, once it has returned.
std::vector<int> created_descriptors(const Call& call, long result);

}  // namespace faultrun::trace
