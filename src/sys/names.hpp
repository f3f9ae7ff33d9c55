// Names of errors and signals.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::sys {

/// "ENOSPC", or "errno 999" for a number without a name.
std::string errno_name(int error);
/// Takes a name in any case, aliases such as EWOULDBLOCK included.
std::optional<int> errno_number(std::string_view name);
std::vector<std::string> errno_names();

/// "SIGTERM", "SIGRTMIN+2", or "signal 99".
std::string signal_name(int signal);
/// Takes a name in any case, with or without "SIG", or a number.
std::optional<int> signal_number(std::string_view name);
std::vector<std::string> signal_names();

}  // namespace faultrun::sys
