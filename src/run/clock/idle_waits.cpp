#include "run/clock/idle_waits.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "run/observers/waits.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using trace::Target;

// The kernel's limit on epoll instances inside one another.
constexpr int deepest_epoll = 5;

// Any process that knows the name or the key can end these.
constexpr std::array<std::string_view, 8> waits_on_shared_objects{
    "semop", "semtimedop", "msgrcv", "msgsnd", "mq_timedsend", "mq_timedreceive", "flock", "fcntl"};

}  // namespace

IdleWaits::IdleWaits(LaunchContext& context, const SocketSurvey& sockets)
    : context_(context), sockets_(sockets) {
    for (const int fd : trace::proc::open_descriptors(::getpid()))
        inherited_.insert(trace::describe_path(trace::proc::fd_path(::getpid(), fd)).id);
}

bool IdleWaits::is_quiet(const trace::Caller& caller, const Target& target, int depth) {
    if (target.type == Target::Type::socket) return sockets_.is_quiet(target.id);
    // A program may watch its output for the reader's end. With nothing to read, that does nothing.
    if (target.drained) return !context_.tracer.has_input();
    if (target.type == Target::Type::pipe)
        return !inherited_.contains(target.id) && (target.path.empty() || !has_outsiders());
    if (target.type != Target::Type::other) return false;
    if (target.path == "[eventpoll]") {
        const auto is_quiet_too = [&](const trace::proc::EpollEntry& entry) {
            const auto inner = context_.tracer.descriptor(caller, entry.fd);
            return inner && is_quiet(caller, *inner, depth + 1);
        };
        return depth < deepest_epoll &&
               std::ranges::all_of(trace::proc::epoll_entries(caller.tid, target.fd), is_quiet_too);
    }
    if (target.path == "inotify" || target.path == "[pidfd]") return !has_outsiders();
    return target.path == "[eventfd]" || target.path == "[timerfd]" || target.path == "[signalfd]";
}

bool IdleWaits::is_idle(const trace::Call& call) {
    using enum sys::Family;
    const sys::Family family = call.syscall->family;
    obstacle_.clear();
    if (call.is("futex")) {
        return !context_.setting.has_helpers ||
               !is_reachable_from_outside(call.caller.tid, call.args[0], true);
    }
    if (sys::contains(waits_on_shared_objects, call.syscall->name)) return !has_outsiders();
    if (family == wait && call.syscall->waits == sys::Waits::none) return true;
    if (family != wait && family != read && family != write && family != accept &&
        family != connect && family != open)
        return false;
    if (family != wait && call.targets->empty()) return false;
    return std::ranges::all_of(*call.targets, [&](const Target& target) {
        if (is_quiet(call.caller, target, 0)) return true;
        // A thread that is stopped, or waits for a disk, is soon on its way again.
        if (trace::proc::status(call.caller.tid).state != 'S') return false;
        obstacle_ = target.type == Target::Type::socket ? sockets_.name_of(target.id)
                                                        : target_text(target, context_);
        return false;
    });
}

}  // namespace faultrun::run
