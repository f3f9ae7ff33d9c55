// Why a machine refuses what tracing needs, and what its user can do about it.
#pragma once

#include <string>
#include <string_view>

namespace faultrun::trace {

/// What may stand in the way of this process.
struct Restrictions {
    int yama_scope = 0;
    bool traced = false;
    bool filtered = false;  ///< It has a seccomp filter, as in a container.
};
Restrictions restrictions();

/// Each is the failure and then its remedy. `error` is the errno.
std::string why_not_traceable(int error, const Restrictions& restrictions);
std::string why_no_filter(int error);
std::string why_no_call_info(int error);

/// The remedy for a seccomp profile that denies `calls`.
std::string allow_in_profile(std::string_view calls);

}  // namespace faultrun::trace
