// `fd-limit`: a process's soft RLIMIT_NOFILE is lowered to what it has open. The kernel does the
// rest.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "faults/engine/fault_handler.hpp"
#include "sys/lookup.hpp"
#include "trace/core/remote.hpp"
#include "trace/decode/paths.hpp"
#include "trace/filter/fd_creation.hpp"

namespace faultrun::faults {

namespace {

// Each filler takes a call inside the program.
constexpr rlim_t filler_limit = 4096;

// The calls that make descriptors which are neither files, pipes nor sockets.
const std::vector<int>& other_makers() {
    static const std::vector<int> numbers = trace::syscalls_of(
        {}, {"epoll_create", "epoll_create1", "eventfd", "eventfd2", "signalfd", "signalfd4",
             "timerfd_create", "inotify_init", "inotify_init1", "fanotify_init", "pidfd_open",
             "userfaultfd", "perf_event_open", "memfd_secret", "bpf", "fsopen", "fsmount", "fspick",
             "landlock_create_ruleset"});
    return numbers;
}

// They refuse a list that is longer than the limit.
const std::vector<int>& polls() {
    static const std::vector<int> numbers = trace::syscalls_of({}, {"poll", "ppoll"});
    return numbers;
}

// The lowest limit under which the kernel accepts the call's arguments.
rlim_t limit_needed_by(const Call& call) {
    const auto number_at = [&](sys::Arg arg) {
        return rlim_t{static_cast<unsigned>(call.args[arg])};
    };
    if (sys::contains(polls(), call.syscall->number)) return number_at(1);
    if (call.is("dup2") || call.is("dup3")) return number_at(1) + 1;
    const bool copies = call.is("fcntl") && trace::fd_creation_by(call) != trace::FdCreation::none;
    return copies ? number_at(2) + 1 : 0;
}

// A poll that a pause has cut short goes on in restart_syscall, which checks the limit again.
rlim_t longest_poll_in(pid_t pid, const World& world, rlim_t usual) {
    rlim_t longest = 0;
    for (const Caller& thread : world.threads()) {
        const auto sleep = thread.pid == pid ? proc::sleeping_in(thread.tid) : std::nullopt;
        const bool may_poll = sleep && (sleep->number == SYS_restart_syscall ||
                                        sys::contains(polls(), sleep->number));
        if (may_poll && sleep->args[1] <= usual) longest = std::max(longest, sleep->args[1]);
    }
    return longest;
}

// prlimit would be refused for a process that has changed its user.
rlim_t soft_limit(pid_t tid) {
    constexpr std::string_view label = "Max open files";
    std::ifstream limits(proc::path(tid, "limits"));
    for (std::string line; std::getline(limits, line);) {
        if (line.starts_with(label)) return std::stoull(line.substr(label.size()));
    }
    return 0;
}

void set_soft_limit(Remote& remote, rlim_t soft) {
    const std::uint64_t old = remote.put(rlimit{});
    remote.call(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, old);
    const rlim_t hard = remote.get<rlimit>(old).rlim_max;
    const std::uint64_t limit = remote.put(rlimit{std::min(soft, hard), hard});
    trace::checked(remote.call(SYS_prlimit64, 0, RLIMIT_NOFILE, limit, 0),
                   "fd-limit cannot set the program's RLIMIT_NOFILE");
}

// The kernel delivers the message without the descriptors that it has no numbers for. It sets the
// same flag for a buffer that is too small.
bool lost_descriptors(const Call& call, long result) {
    if (result < 0 || (!call.is("recvmsg") && !call.is("recvmmsg"))) return false;
    const pid_t tid = call.caller.tid;
    const auto is_cut = [tid](const msghdr& header) {
        return (header.msg_flags & MSG_CTRUNC) != 0 &&
               proc::open_descriptors(tid).size() >= soft_limit(tid);
    };
    if (call.is("recvmsg"))
        return is_cut(trace::peek<msghdr>(tid, call.args[1]).value_or(msghdr{}));
    return std::ranges::any_of(trace::peek_array<mmsghdr>(tid, call.args[1], result), is_cut,
                               &mmsghdr::msg_hdr);
}

// The limit bounds the numbers of descriptors, not their count. A process that has really reached
// it has no free number below it, so free numbers get fillers, which stand for what it has leaked.
class FdLimit final : public FaultHandler {
public:
    using FaultHandler::FaultHandler;

    Plan lasting_plan() const override {
        using enum trace::Interest::Among;
        using Test = trace::Condition::Test;
        Plan plan{trace::receivers()};
        for (const auto among : {files, pipes, sockets})
            std::ranges::copy(trace::makers_of(among, false), std::back_inserter(plan.watches));
        plan.add_calls(other_makers());
        plan.add_calls(trace::syscalls_of({}, {"dup", "dup2", "dup3"}));
        for (const std::uint64_t command : {F_DUPFD, F_DUPFD_CLOEXEC})
            plan.watches.push_back({SYS_fcntl, {}, {{1, Test::int_equals, command}}});
        // The standard streams alone make a limit of three.
        for (const int poll : polls()) plan.watches.push_back({poll, {}, {{1, Test::exceeds, 3}}});
        return plan;
    }

    bool counts(const Call& call, const Target* /*target*/) const override {
        return !usual_limit(call.caller) || !imposed_.contains(soft_limit(call.caller.tid));
    }

    std::optional<Firing> fire(const Call& call, const Target* /*target*/) override {
        context_.world.pause();
        return impose(call.caller) ? std::optional(Firing{}) : std::nullopt;
    }

    bool begin() override {
        context_.world.pause();
        for (const Caller& process : context_.world.processes()) {
            if (context_.matcher.selects_process(process)) impose(process);
        }
        return !usual_.empty();
    }

    void end() override {
        context_.world.pause();
        for (const Caller& process : context_.world.processes()) {
            const auto usual = usual_limit(process);
            if (!usual) continue;
            context_.world.in_process(process.pid,
                                      [this, usual](Remote& remote) { lift(remote, *usual); });
        }
        usual_.clear();
    }

    Decision govern(const Call& call) override {
        const auto usual = usual_limit(call.caller);
        if (!usual) return {};
        make_room_for(call, *usual);
        return {.wants_result = trace::fd_creation_by(call) != trace::FdCreation::none ||
                                sys::contains(other_makers(), call.syscall->number)};
    }

    Amended amend(const Call& call, long result) override {
        const bool may_have_met =
            usual_limit(call.caller) && (result == -EMFILE || lost_descriptors(call, result));
        if (!may_have_met || !imposed_.contains(soft_limit(call.caller.tid)))
            return {.result = result, .unaffected = true};
        if (result < 0) return {result, call.target(), CallFailure{EMFILE}};
        context_.host.touched(context_.fault);
        context_.host.notice("process " + call.caller.process +
                             " received a message without its descriptors (MSG_CTRUNC), because "
                             "it was at its limit");
        return {.result = result, .unaffected = true};
    }

private:
    // The limit before the fault, for a process that got the fault or descends from one that did.
    std::optional<rlim_t> usual_limit(const Caller& caller) const {
        for (std::string_view lineage = caller.process;;) {
            if (const auto found = usual_.find(lineage); found != usual_.end())
                return found->second;
            const auto dot = lineage.rfind('.');
            if (dot == std::string_view::npos) return std::nullopt;
            lineage = lineage.substr(0, dot);
        }
    }

    std::string filler_name() const { return fmt::format("faultrun-fd-limit-{}", context_.fault); }

    // Takes each free number from `from` up to `to`, which must not be beyond the limit. Returns
    // where it stopped.
    rlim_t fill(Remote& remote, rlim_t from, rlim_t to) const {
        const std::vector<int> open = proc::open_descriptors(remote.tid());
        const std::set<rlim_t> taken(open.begin(), open.end());
        long filler = -1;
        rlim_t number = from;
        for (rlim_t count = 0; number < to; ++number) {
            if (taken.contains(number)) continue;
            if (++count > filler_limit) break;
            if (filler < 0) {
                filler = trace::checked(
                    remote.call(SYS_memfd_create, remote.put_string(filler_name()), MFD_CLOEXEC),
                    "fd-limit cannot make a descriptor inside the program");
            }
            if (static_cast<rlim_t>(filler) != number)
                remote.call(SYS_fcntl, filler, F_DUPFD_CLOEXEC, number);
        }
        if (filler >= 0 && static_cast<rlim_t>(filler) < from) remote.call(SYS_close, filler);
        return number;
    }

    bool impose(const Caller& process) {
        if (proc::open_descriptors(process.tid).empty()) {
            context_.host.cannot_imitate("fd-limit passed over process " + process.process +
                                         ", in which faultrun can see no descriptor");
            return false;
        }
        if (usual_.empty()) {
            context_.host.event_began(context_.fault, nullptr);
            context_.host.untouched(context_.fault);
        }
        const rlim_t usual = usual_[process.process] = soft_limit(process.tid);
        const rlim_t least = longest_poll_in(process.pid, context_.world, usual);
        context_.world.in_process(process.pid, [this, usual, least](Remote& remote) {
            rlim_t top = least;
            for (const int fd : proc::open_descriptors(remote.tid()))
                top = std::max<rlim_t>(top, fd + 1);
            const rlim_t limit = fill(remote, 0, std::min(top, usual));
            imposed_.insert(limit);
            set_soft_limit(remote, limit);
        });
        return true;
    }

    // A shell saves descriptors from number 10 up, which its usual limit allows. For such a call
    // the limit is raised and the new numbers are filled, so no more are free than before.
    void make_room_for(const Call& call, rlim_t usual) {
        const rlim_t needed = limit_needed_by(call);
        if (imposed_.empty() || needed <= *imposed_.begin() || needed > usual) return;
        const rlim_t limit = soft_limit(call.caller.tid);
        if (needed <= limit || needed - limit > filler_limit || !imposed_.contains(limit)) return;
        imposed_.insert(needed);
        context_.world.pause();
        context_.world.in_process(call.caller.pid, [this, limit, needed](Remote& remote) {
            set_soft_limit(remote, needed);
            fill(remote, limit, needed);
        });
    }

    // A limit that the program has set meanwhile stays.
    void lift(Remote& remote, rlim_t usual) const {
        const std::string filler = "/memfd:" + filler_name();
        for (const int fd : proc::open_descriptors(remote.tid())) {
            if (trace::name_behind(proc::fd_path(remote.tid(), fd)).text == filler)
                remote.call(SYS_close, fd);
        }
        if (imposed_.contains(soft_limit(remote.tid()))) set_soft_limit(remote, usual);
    }

    std::map<std::string, rlim_t, std::less<>> usual_;  ///< By lineage, while the fault lasts.
    std::set<rlim_t> imposed_;                          ///< The limits that the fault has set.
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::FdLimit& /*spec*/, const Context& context) {
    return std::make_unique<FdLimit>(context);
}

}  // namespace faultrun::faults
