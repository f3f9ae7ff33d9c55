// `cancel`: a signal arrives as the call starts, or at a server's trigger, and the kernel decides
// the rest.

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

namespace {

using Aim = model::Cancel::Target;

class Cancel final : public FaultHandler {
public:
    Cancel(const model::Cancel& spec, const Context& context)
        : FaultHandler(context), spec_(spec) {}

    bool counts(const Call& call, const Target* /*target*/) const override {
        return !victims(call.caller).empty();
    }

    std::optional<Duration> blocked_for() const override { return spec_.blocked; }

    std::optional<Firing> fire(const Call& call, const Target* /*target*/) override {
        Firing firing{trace::Proceed{}, CallSignal{spec_.signal}};
        context_.host.caused_signal(spec_.signal);
        for (const Caller& victim : victims(call.caller)) {
            // The call must meet a world without the victim, not race with its end.
            if (spec_.signal == SIGKILL && victim.pid != call.caller.pid) {
                firing.action = trace::AwaitEnd{victim.pid};
            }
        }
        return firing;
    }

    void after_recording(const Call& call) override { send(call.caller); }

    // With no call to go by, the program's first process stands for the caller.
    bool begin() override {
        const std::vector<Caller> processes = context_.world.processes();
        const auto root =
            std::ranges::find(processes, context_.host.main_process(), &Caller::process);
        if (root == processes.end() || victims(*root).empty()) return false;
        context_.host.caused_signal(spec_.signal);
        context_.host.event_began(context_.fault, nullptr);
        context_.host.touched(context_.fault);
        send(*root);
        return true;
    }

private:
    void send(const Caller& caller) {
        const std::vector<Caller> targets = victims(caller);
        if (spec_.kill_after && *spec_.kill_after < forever) {
            context_.world.at(
                context_.world.now() + *spec_.kill_after,
                [this, targets, group = ::getpgid(caller.pid)] { kill_survivors(targets, group); });
        }
        for (const Caller& victim : targets) {
            if (spec_.target == Aim::thread) {
                context_.world.signal_thread(victim, spec_.signal);
            } else {
                context_.world.signal_process(victim.pid, spec_.signal, caller.tid);
            }
        }
    }

    // A process id may be in use again, but a lineage never is. A group may have gained members.
    void kill_survivors(const std::vector<Caller>& targets, pid_t group) {
        for (const Caller& process : context_.world.processes()) {
            const bool is_target =
                spec_.target == Aim::group
                    ? ::getpgid(process.pid) == group
                    : std::ranges::count(targets, process.process, &Caller::process) > 0;
            if (!is_target) continue;
            context_.host.caused_signal(SIGKILL);
            context_.world.signal_process(process.pid, SIGKILL, process.tid);
        }
    }

    // Only ever traced processes: never faultrun, nor the rest of its caller's job.
    std::vector<Caller> victims(const Caller& caller) const {
        if (spec_.target == Aim::process || spec_.target == Aim::thread) return {caller};
        if (spec_.target == Aim::parent) {
            const auto parent = context_.world.parent_of(caller.pid);
            return parent ? std::vector{*parent} : std::vector<Caller>{};
        }
        std::vector<Caller> processes = context_.world.processes();
        const pid_t group = ::getpgid(caller.pid);
        const std::string root = context_.host.main_process();
        std::erase_if(processes, [&](const Caller& other) {
            return spec_.target == Aim::root ? other.process != root
                                             : ::getpgid(other.pid) != group;
        });
        return processes;
    }

    model::Cancel spec_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::Cancel& spec, const Context& context) {
    return std::make_unique<Cancel>(spec, context);
}

}  // namespace faultrun::faults
