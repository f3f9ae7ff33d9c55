// `service-down`: a service gets a real signal, and is brought back at the fault's end.

#include <algorithm>
#include <set>

#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

namespace {

// What the program meets is the service's own doing, so no call is changed. Calls are watched only
// to learn whether the program can have met anything.
class ServiceDown final : public FaultHandler {
public:
    ServiceDown(model::ServiceDown spec, const Context& context)
        : FaultHandler(context),
          spec_(std::move(spec)),
          listens_(context.host.service_listens(spec_.service)) {}

    void add_to(Plan& plan) const override {
        if (listens_) plan.add_calls(trace::syscalls_of({Family::connect}));
    }

    Plan lasting_plan() const override {
        if (!listens_) return {};
        trace::Interest interest{
            trace::Interest::Among::sockets, trace::syscalls_of({Family::read, Family::write}),
            [this](const Target& socket) { return outgoing_.contains(socket.id); }};
        for (const sys::Syscall& syscall : sys::syscalls()) {
            if (syscall.waits != sys::Waits::none) interest.syscalls.push_back(syscall.number);
        }
        return {.interests = {interest}};
    }

    bool counts(const Call& /*call*/, const Target* /*target*/) const override { return !began_; }

    std::optional<Firing> fire(const Call& /*call*/, const Target* /*target*/) override {
        begin();
        return Firing{};
    }

    bool begin() override {
        began_ = true;
        met_ = !listens_;
        context_.host.event_began(context_.fault, nullptr);
        met_ ? context_.host.touched(context_.fault) : context_.host.untouched(context_.fault);
        // A call that already waits for the service then starts again, and is seen.
        if (!outgoing_.empty()) context_.world.pause();
        context_.host.signal_service(spec_.service, spec_.signal);
        return true;
    }

    void end() override {
        ended_ = true;
        context_.host.revive_service(spec_.service);
    }

    // A connection from before the fault's end may be found dead at any later time.
    Decision govern(const Call& call) override {
        if (!listens_ || met_) return {};
        if (call.syscall->family == Family::connect && !ended_ && call.target() != nullptr)
            outgoing_.insert(call.target()->id);
        const auto is_outgoing = [this](const Target& it) { return outgoing_.contains(it.id); };
        met_ = began_ && call.syscall->family != Family::close &&
               std::ranges::any_of(*call.targets, is_outgoing);
        if (met_) context_.host.touched(context_.fault);
        return {};
    }

    Amended amend(const Call& /*call*/, long result) override {
        return {.result = result, .unaffected = true};
    }

private:
    model::ServiceDown spec_;
    bool listens_;
    std::set<FileId> outgoing_;  ///< The sockets that the program has connected.
    bool began_ = false;
    bool ended_ = false;
    bool met_ = false;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::ServiceDown& spec, const Context& context) {
    return std::make_unique<ServiceDown>(spec, context);
}

}  // namespace faultrun::faults
