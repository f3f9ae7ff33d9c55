// `stale-handle`: an NFS server no longer knows the files that are open. Their names still work.

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "faults/disk/async_io.hpp"
#include "faults/disk/lost_mappings.hpp"
#include "faults/disk/placeholders.hpp"
#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

namespace {

class StaleHandle final : public FaultHandler {
public:
    using FaultHandler::FaultHandler;

    Plan lasting_plan() const override {
        // A process that cannot be stopped at once still has the file when its filters are made.
        const auto may_be_stale = [this](const Target& target) {
            return context_.matcher.path().covers(target.path) || original(target) != nullptr;
        };
        Plan plan{
            .interests = {{trace::Interest::Among::paths, file_system_calls(), may_be_stale}}};
        plan.add_calls({SYS_io_submit, SYS_io_getevents, SYS_io_pgetevents});
        return plan;
    }

    Plan mapping_plan() const override { return {.watches = {{SYS_mremap}}}; }

    bool counts(const Call& /*call*/, const Target* target) const override {
        return target == nullptr || original(*target) == nullptr;
    }

    std::optional<Firing> fire(const Call& call, const Target* /*target*/) override {
        call.targets.capture();
        return begin() ? std::optional(Firing{}) : std::nullopt;
    }

    bool begin() override {
        const auto holds_file = [this](const Caller& process) {
            return !placeholders_.replaceable(process).empty() ||
                   !mappings_in(context_.matcher.path(), process, context_.world).empty();
        };
        if (std::ranges::none_of(context_.world.processes(), holds_file)) return false;
        context_.world.pause();
        if (!began_) {
            context_.host.event_began(context_.fault, nullptr);
            context_.host.untouched(context_.fault);
        }
        began_ = context_.world.now();
        mappings_.lose_all();
        for (const Caller& process : context_.world.processes())
            placeholders_.replace_descriptors(process);
        return true;
    }

    void finish() override {
        aio_.finish();
        mappings_.finish();
    }

    void amend_signal(const Caller& thread, siginfo_t& info) override {
        mappings_.signalled(thread, info);
    }

    Decision govern(const Call& call) override {
        if (!began_ || call.syscall->family == Family::wait) return {};
        if (call.syscall->number == SYS_mremap) return {.wants_result = true};
        if (AsyncIo::concerns(call)) {
            return aio_.govern(call, [&](const auto& /*request*/, const Target& file) {
                return stale_file(call, file) != nullptr ? std::optional<long>(-ESTALE)
                                                         : std::nullopt;
            });
        }
        if (call.is("msync") && !call.is_typical()) return {};
        for (const Target& target : *call.targets) {
            const Target* file = stale_file(call, target);
            // NFS checks a file with the server before it maps it.
            if (file == nullptr ||
                (target.fd >= 0 && !call.is("mmap") && !placeholders_.reaches_server(call, target)))
                continue;
            failed_ = {call.id, *file};
            return {trace::Return{-ESTALE}};
        }
        return {};
    }

    Amended amend(const Call& call, long result) override {
        if (AsyncIo::concerns(call)) return aio_.amend(call, result);
        if (result == -EFAULT && call.syscall->number == SYS_mremap) mappings_.remap_failed(call);
        if (failed_ && failed_->first == call.id)
            return {result, &failed_->second, result_of(call, result)};
        // A path that starts from a folder's descriptor has met the placeholder, which is a file.
        if (result == -ENOTDIR && is_overtaken(call) && call.target() != nullptr &&
            context_.matcher.path().covers(call.target()->path))
            return {-ESTALE, call.target(), CallFailure{ESTALE}};
        return {.result = result, .unaffected = true};
    }

private:
    const Target* original(const Target& target) const {
        const Target* mapped = mappings_.original(target.path);
        return mapped != nullptr ? mapped : placeholders_.original(target.path);
    }

    // Such a call's targets were read before its descriptors were replaced.
    bool is_overtaken(const Call& call) const { return began_ && call.started < *began_; }

    const Target* stale_file(const Call& call, const Target& target) const {
        const bool was_open = is_overtaken(call) && target.fd >= 0 && target.is_file() &&
                              context_.matcher.path().covers(target.path);
        return was_open ? &target : original(target);
    }

    std::optional<Time> began_;
    Placeholders placeholders_{context_};
    LostMappings mappings_{context_};
    AsyncIo aio_{context_};
    std::optional<std::pair<std::uint64_t, Target>> failed_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::StaleHandle& /*spec*/, const Context& context) {
    return std::make_unique<StaleHandle>(context);
}

}  // namespace faultrun::faults
