// `service-down`: a service gets a real signal, and is brought back at the fault's end.

#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

namespace {

class ServiceDown final : public FaultHandler {
public:
    ServiceDown(model::ServiceDown spec, const Context& context)
        : FaultHandler(context), spec_(std::move(spec)) {}

    bool counts(const Call& /*call*/, const Target* /*target*/) const override { return !began_; }

    std::optional<Firing> fire(const Call& /*call*/, const Target* /*target*/) override {
        begin();
        return Firing{};
    }

    bool begin() override {
        began_ = true;
        context_.host.event_began(context_.fault, nullptr);
        context_.host.touched(context_.fault);
        context_.host.signal_service(spec_.service, spec_.signal);
        return true;
    }

    void end() override { context_.host.revive_service(spec_.service); }

    // A call only marks the moment. What the program then meets is the service's own doing.
    Amended amend(const Call& /*call*/, long result) override {
        return {.result = result, .unaffected = true};
    }

private:
    model::ServiceDown spec_;
    bool began_ = false;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::ServiceDown& spec, const Context& context) {
    return std::make_unique<ServiceDown>(spec, context);
}

}  // namespace faultrun::faults
