#include "trace/core/timeouts.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "trace/core/descriptors.hpp"

namespace faultrun::trace {

namespace {

using Form = WaitCall::Form;

// ENOSYS is what a call gives on a kernel that is older than it.
// clang-format off
constexpr auto wait_calls = std::to_array<WaitCall>({
    {"futex",           Form::time,         3, ETIMEDOUT, true,  {EAGAIN}},
    {"futex_waitv",     Form::time,         3, ETIMEDOUT, true,  {EAGAIN, ENOSYS}},
    {"futex_wait",      Form::time,         4, ETIMEDOUT, true,  {EAGAIN, ENOSYS}},
    {"poll",            Form::milliseconds, 2, 0,         true,  {ENOMEM}},
    {"ppoll",           Form::time,         2, 0,         true,  {ENOMEM}},
    {"select",          Form::time,         4, 0,         true,  {ENOMEM}},
    {"pselect6",        Form::time,         4, 0,         true,  {ENOMEM}},
    {"epoll_wait",      Form::milliseconds, 3, 0,         false, {}},
    {"epoll_pwait",     Form::milliseconds, 3, 0,         false, {}},
    {"epoll_pwait2",    Form::time,         3, 0,         false, {ENOSYS}},
    {"io_getevents",    Form::time,         4, 0,         false, {}},
    {"nanosleep",       Form::time,         0, 0,         true,  {}},
    {"clock_nanosleep", Form::time,         2, 0,         true,  {}},
    {"wait4",           Form::wait_options, 2, 0,         true,  {ECHILD}},
    {"waitid",          Form::wait_options, 3, 0,         true,  {ECHILD}},
    {"pause",           Form::none,         0, 0,         true,  {}},
    {"rt_sigsuspend",   Form::none,         0, 0,         true,  {}},
    {"rt_sigtimedwait", Form::time,         2, EAGAIN,    false, {}},
    {"semop",           Form::none,         0, EAGAIN,    false, {EIDRM, ENOMEM}},
    {"semtimedop",      Form::time,         3, EAGAIN,    false, {EIDRM, ENOMEM}},
});
// clang-format on

bool can_use_socket(const sys::Syscall& syscall) {
    using enum sys::Family;
    const sys::Family family = syscall.family;
    return family == read || family == write || family == accept || family == connect;
}

const WaitCall* unrestarted_wait(const sys::Syscall& syscall) {
    const WaitCall* wait = find_wait_call(syscall);
    return wait != nullptr && !wait->restarts ? wait : nullptr;
}

}  // namespace

const WaitCall* find_wait_call(const sys::Syscall& syscall) {
    const auto* found = std::ranges::find(wait_calls, syscall.name, &WaitCall::name);
    return found == wait_calls.end() ? nullptr : found;
}

std::optional<Duration> WaitCall::limit_of(const Call& call) const {
    const int number = call.int_arg(limit);
    if (form == Form::wait_options && (number & WNOHANG) != 0) return Duration{};
    if (form == Form::milliseconds && number >= 0) return std::chrono::milliseconds(number);
    const auto time =
        form == Form::time ? peek<timespec>(call.caller.tid, call.args[limit]) : std::nullopt;
    if (!time) return std::nullopt;
    // select takes a timeval, which has the same layout.
    const long unit = call.is("select") ? 1000 : 1;
    return duration_of({time->tv_sec, std::clamp(time->tv_nsec, 0L, 1'000'000'000L) * unit});
}

bool has_own_timeout(const Call& call) {
    return call.syscall->buffer == sys::Buffer::none && unrestarted_wait(*call.syscall) != nullptr;
}

bool may_have_timeout(const sys::Syscall& syscall) {
    return can_use_socket(syscall) || unrestarted_wait(syscall) != nullptr;
}

bool can_repeat_after_eintr(const Call& call) {
    if (can_use_socket(*call.syscall)) return call.acts_on(Target::Type::socket);
    return has_own_timeout(call);
}

bool can_move_more(const Call& call, Remote& remote) {
    const Target& target = *call.target();
    if (target.type != Target::Type::socket) return true;
    // A read stops at the descriptors or credentials that it brings.
    if (call.is("recvmsg") &&
        peek<msghdr>(call.caller.tid, call.args[1]).value_or(msghdr{}).msg_controllen > 0)
        return false;
    return socket_option(remote, target.fd, SO_TYPE) == SOCK_STREAM &&
           (poll_now(remote, target.fd, 0) & POLLERR) == 0 &&
           (call.syscall->family == sys::Family::read ||
            (poll_now(remote, target.fd, 0) & POLLHUP) == 0);
}

std::optional<Duration> socket_timeout(Remote& remote, int fd, bool sends) {
    const int option = sends ? SO_SNDTIMEO : SO_RCVTIMEO;
    const timeval time = socket_option<timeval>(remote, fd, option).value_or(timeval{});
    if (time.tv_sec == 0 && time.tv_usec == 0) return std::nullopt;
    return duration_of({time.tv_sec, time.tv_usec * 1000});
}

std::optional<Timeout> timeout_of(const Call& call, Remote& remote) {
    if (const WaitCall* wait = unrestarted_wait(*call.syscall)) {
        const auto limit = wait->limit_of(call);
        return limit ? std::optional(Timeout{*limit, -wait->timeout_error}) : std::nullopt;
    }
    if (!call.acts_on(Target::Type::socket)) return std::nullopt;
    const sys::Family family = call.syscall->family;
    const bool sends = family == sys::Family::write || family == sys::Family::connect;
    const auto duration = socket_timeout(remote, call.target()->fd, sends);
    if (!duration) return std::nullopt;
    const bool over_network = family == sys::Family::connect && call.target()->path.empty();
    return Timeout{*duration, over_network ? -EINPROGRESS : -EAGAIN};
}

std::vector<Watch> unrestarted_calls() {
    const Condition large{2, Condition::Test::exceeds, PIPE_BUF};
    const auto waits_for_all = [](sys::Arg flags) {
        return Condition{flags, Condition::Test::has_bits, MSG_WAITALL};
    };
    std::vector<Watch> watches{{.syscall = SYS_write, .only_if = large},
                               {.syscall = SYS_sendto, .only_if = large},
                               {.syscall = SYS_writev},
                               {.syscall = SYS_sendmsg},
                               {.syscall = SYS_recvfrom, .only_if = waits_for_all(3)},
                               {.syscall = SYS_recvmsg, .only_if = waits_for_all(2)}};
    for (const WaitCall& wait : wait_calls) {
        const sys::Syscall* syscall = wait.restarts ? nullptr : sys::find_syscall(wait.name);
        if (syscall == nullptr) continue;
        Watch& watch = watches.emplace_back(Watch{syscall->number});
        if (wait.form == Form::milliseconds)
            watch.only_if = {wait.limit, Condition::Test::exceeds, 0};
    }
    return watches;
}

std::vector<Watch> socket_waits() {
    // On any descriptor, since dup and accept pass the timeout on.
    return {{SYS_read},     {SYS_readv},  {SYS_recvfrom}, {SYS_recvmsg},
            {SYS_recvmmsg}, {SYS_write},  {SYS_sendto},   {SYS_sendmmsg},
            {SYS_sendfile}, {SYS_accept}, {SYS_accept4},  {SYS_connect}};
}

bool sets_socket_timeout(const Call& call) {
    return call.syscall->number == SYS_setsockopt && call.int_arg(1) == SOL_SOCKET &&
           (call.int_arg(2) == SO_RCVTIMEO || call.int_arg(2) == SO_SNDTIMEO);
}

std::vector<Watch> unrecoverable_calls() {
    if (!Registers::forgets_calls) return {};
    std::vector<Watch> watches = unrestarted_calls();
    for (const std::uint64_t option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        watches.push_back({.syscall = SYS_setsockopt,
                           .only_if = Condition{2, Condition::Test::int_equals, option}});
    }
    return watches;
}

}  // namespace faultrun::trace
