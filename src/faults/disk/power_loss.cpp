// `power-loss` at one moment: every process stops at once. What the disk keeps is worked out
// afterwards, from the record of the run.

#include <algorithm>
#include <csignal>

#include "faults/engine/fault_handler.hpp"
#include "sys/files.hpp"

namespace faultrun::faults {

namespace {

class PowerLoss final : public FaultHandler {
public:
    using FaultHandler::FaultHandler;

    bool counts(const Call& /*call*/, const Target* target) const override {
        if (is_cut_ || !names_a_moment(context_.matcher.selector(), context_.timing)) return false;
        // With no `path`, the calls that count by default are those on the run directory.
        const Selector& selector = context_.matcher.selector();
        return selector.has_target() || target == nullptr || target->path == context_.directory ||
               sys::is_beneath(target->path, context_.directory);
    }

    std::optional<Firing> fire(const Call& /*call*/, const Target* /*target*/) override {
        return Firing{.result = CallSignal{SIGKILL}};
    }

    void after_recording(const Call& /*call*/) override { begin(); }

    bool begin() override {
        is_cut_ = true;
        context_.host.cut_power();
        context_.host.event_began(context_.fault, nullptr);
        context_.host.touched(context_.fault);
        context_.host.caused_signal(SIGKILL);
        // Stopped first, no process can see another end and tidy up after it.
        context_.world.pause();
        std::ranges::for_each(context_.world.processes(), [this](const Caller& it) { kill(it); });
        return true;
    }

    // A child that was being made at the cut is not known until later.
    Decision govern(const Call& call) override {
        if (is_cut_) kill(call.caller);
        return {};
    }

private:
    void kill(const Caller& process) {
        context_.world.signal_process(process.pid, SIGKILL, process.tid);
    }

    bool is_cut_ = false;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::PowerLoss& /*spec*/, const Context& context) {
    return std::make_unique<PowerLoss>(context);
}

}  // namespace faultrun::faults
