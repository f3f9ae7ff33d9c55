#include "run/observers/call_counter.hpp"

namespace faultrun::run {

namespace {

using trace::Target;

constexpr std::size_t row_limit = 20000;
// Until each fault has matched: how many calls are followed after a file in the run directory is
// opened, and for how many files.
constexpr int calls_per_sample = 16;
constexpr int sample_limit = 12;

}  // namespace

void CallCounter::add_to(trace::Plan& plan) const {
    for (const sys::Syscall& syscall : sys::syscalls()) {
        if (thorough_ && syscall.family != sys::Family::none) plan.add_calls({syscall.number});
    }
}

bool CallCounter::call_decided(const trace::Call& call, const trace::Action& /*action*/) {
    if (thorough_ || faults_.has_unmet_fault()) count(call);
    if (call.syscall->family == sys::Family::open && faults_.has_unmet_fault()) sample_after(call);
    return false;
}

void CallCounter::call_returned(const trace::Call& call, long /*result*/) {
    if (!call.watched && faults_.has_unmet_fault() && !context_.follows_every_call()) count(call);
}

// If a `path` is mistyped, no filter stops at the calls that were meant, so a few calls after each
// open are followed. explore writes its own paths, so none is mistyped there.
void CallCounter::sample_after(const trace::Call& open) {
    if (context_.setting.is_trial || !context_.tracer.narrows() || samples_ == sample_limit ||
        open.by_loader || open.target() == nullptr ||
        !open.target()->path.starts_with(context_.directory) ||
        open.target()->type == Target::Type::directory)
        return;
    ++samples_;
    context_.tracer.follow_next_calls(calls_per_sample);
}

void CallCounter::finish() {
    if (thorough_ || faults_.has_unmet_fault()) context_.seen.calls = std::move(counts_);
    if (thorough_ && overflowed_) context_.note("there were more calls than are listed");
}

void CallCounter::count(const trace::Call& call) {
    const bool waits = call.syscall->family == sys::Family::wait;
    if (!context_.counts_calls || call.by_loader || call.restarted || (waits && !thorough_)) return;
    const sys::Family family = call.family();
    if (family == sys::Family::none && !call.is_typical()) return;
    // One that is heard of only afterwards has nothing left to describe.
    if (!thorough_ &&
        (family == sys::Family::none || (family == sys::Family::close && !call.watched)))
        return;
    const Target* target = waits && call.targets->size() > 1 ? nullptr : call.target();
    if (thorough_ && target != nullptr) target->peer.capture();
    std::string text = target != nullptr ? target_text(*target, context_) : "";
    const int fd = target != nullptr ? target->fd : -1;

    // A file is the same target under any number; pipes and sockets have nothing else to go by.
    const bool by_number = target != nullptr && !target->is_file();
    const auto key =
        std::tuple(call.caller.tid, call.syscall->number, family, by_number ? fd : -1, text);
    auto position = positions_.find(key);
    if (position == positions_.end()) {
        overflowed_ = counts_.size() == row_limit;
        if (overflowed_) return;
        position = positions_.emplace(key, counts_.size()).first;
        model::CallCount& row = counts_.emplace_back();
        row = {.thread = id_of(call.caller),
               .program = call.caller.program,
               .syscall = std::string(call.syscall->name),
               .family = family,
               .target = std::move(text),
               .fd = fd,
               .during = context_.setting.faults.phase};
        if (target != nullptr) {
            row.kind = kind_of(*target);
            if (target->stream) row.stream = static_cast<Stream>(*target->stream);
            row.drained = target->drained;
            row.local = context_.listener_of(*target) != nullptr;
        }
    }
    ++counts_[position->second].count;
}

}  // namespace faultrun::run
