#include "trace/core/tracing_errors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "sys/fd.hpp"

namespace faultrun::trace {

namespace {

std::string needs_newer_kernel() {
    utsname names{};
    ::uname(&names);
    return fmt::format("This is Linux {}, and faultrun needs Linux 5.3 or later", names.release);
}

}  // namespace

Restrictions restrictions() {
    const std::string scope = sys::read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
    const std::string status = sys::read_file("/proc/self/status").value_or("");
    return {.yama_scope = scope.empty() ? 0 : scope[0] - '0',
            .traced = status.find("TracerPid:") != std::string::npos &&
                      status.find("TracerPid:\t0\n") == std::string::npos,
            .filtered = ::prctl(PR_GET_SECCOMP) > 0};
}

std::string allow_in_profile(std::string_view calls) {
    return fmt::format(
        "A container's seccomp profile, or a service's SystemCallFilter, must allow {}, as "
        "Docker's default profile does",
        calls);
}

std::string why_not_traceable(int error, const Restrictions& restrictions) {
    std::vector<std::string> remedies;
    if (restrictions.traced)
        remedies.emplace_back(
            "faultrun is itself being traced: run it outside strace, gdb or faultrun");
    if (restrictions.yama_scope == 2)
        remedies.emplace_back(
            "Yama allows it to root only: run `sysctl kernel.yama.ptrace_scope=1`");
    if (restrictions.yama_scope > 2)
        remedies.emplace_back(
            "Yama forbids it until a reboot: boot with kernel.yama.ptrace_scope=1");
    if (remedies.empty()) {
        remedies.push_back(restrictions.filtered ? allow_in_profile("ptrace")
                           : error == ENOSYS
                               ? "An emulator such as qemu-user has no ptrace: use a machine or an "
                                 "image of this processor's own kind"
                               : "An AppArmor or SELinux policy must allow ptrace");
        remedies.emplace_back("In a container, try `docker run --cap-add SYS_PTRACE`");
    }
    return fmt::format("cannot trace the program: {}. {}", std::strerror(error),
                       fmt::join(remedies, ". "));
}

std::string why_no_filter(int error) {
    const bool old = error == EINVAL || (error == ENOSYS && !restrictions().filtered);
    return fmt::format("cannot load a seccomp filter: {}. {}", std::strerror(error),
                       old ? needs_newer_kernel() + " with CONFIG_SECCOMP_FILTER"
                           : allow_in_profile("seccomp and prctl"));
}

std::string why_no_call_info(int error) {
    // EIO is how ptrace answers a request that it does not know.
    return fmt::format("this kernel cannot describe calls (PTRACE_GET_SYSCALL_INFO): {}. {}",
                       std::strerror(error),
                       error == EIO ? needs_newer_kernel() : allow_in_profile("all of ptrace"));
}

}  // namespace faultrun::trace
