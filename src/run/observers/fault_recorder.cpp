#include "run/observers/fault_recorder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "faults/engine/stable_path.hpp"
#include "model/fault_traits.hpp"
#include "model/ports.hpp"
#include "run/observers/frame_names.hpp"
#include "sys/lookup.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t injection_limit = 1000;
constexpr std::size_t stacks_per_fault = 500;
constexpr std::size_t hit_limit = 2000;
constexpr std::size_t recent_limit = 64;
constexpr std::size_t path_limit = 10000;
constexpr std::size_t unimitated_limit = 20;
// How many calls after the first injection are followed, to see which of them fail too.
constexpr int aftermath_calls = 2000;

// The paths in a folder, those nearest to its top first.
std::vector<std::string> nearest_files(const std::filesystem::path& top) {
    constexpr std::size_t limit = 1000;
    std::vector<std::string> paths{""};
    std::error_code error;
    for (std::size_t next = 0; next < paths.size(); ++next) {
        if (std::filesystem::is_symlink(top / paths[next], error)) continue;
        for (std::filesystem::directory_iterator entry(top / paths[next], error), end;
             entry != end && paths.size() <= limit; entry.increment(error)) {
            paths.push_back(entry->path().lexically_relative(top));
        }
    }
    return {paths.begin() + 1, paths.end()};
}

}  // namespace

FaultRecorder::FaultRecorder(LaunchContext& context, Recorder& recorder, Streams& streams)
    : Observer(context),
      recorder_(recorder),
      streams_(streams),
      matches_(context.scenario.faults.size()),
      unmet_(matches_.size()) {
    context.seen.faults.resize(matches_.size());
}

// A file that is opened with O_EXCL may well have a random name.
void FaultRecorder::add_to(trace::Plan& plan) const {
    for (const sys::Syscall& syscall : sys::syscalls()) {
        if (matches_.empty() || syscall.family != sys::Family::open || syscall.flags == sys::no_arg)
            continue;
        plan.watches.push_back(
            {.syscall = syscall.number,
             .only_if = {{syscall.flags, trace::Condition::Test::has_bits, O_EXCL}}});
    }
}

bool FaultRecorder::call_started(const trace::Call& call) {
    if (call.syscall->family == sys::Family::open && (trace::open_flags(call) & O_EXCL) != 0 &&
        call.target() != nullptr && temporaries_.size() < path_limit) {
        temporaries_.insert(call.target()->path);
    }
    return false;
}

bool FaultRecorder::call_decided(const trace::Call& call, const trace::Action& /*action*/) {
    if (aftermath_ == 0 || call.syscall->family == sys::Family::wait) return false;
    --aftermath_;
    return true;
}

void FaultRecorder::call_returned(const trace::Call& call, long result) {
    const bool is_of_interest =
        call.watched || call.syscall->buffer != sys::Buffer::none || context_.follows_every_call();
    if (!recorder_.is_after_fault() || call.id == context_.last_injected_call || call.by_loader ||
        !is_of_interest || !is_real_failure(call, result))
        return;
    const std::string target =
        call.target() != nullptr ? target_text(*call.target(), context_) : "";
    recorder_.add({context_.now(), id_of(call.caller),
                   CallEnded{false, std::string(call.syscall->name), recorder_.place_of(target),
                             CallFailure{static_cast<int>(-result)}}});
}

// From the first fault on, failures of calls that no filter stops at are of interest too.
void FaultRecorder::follow_aftermath() {
    if (recorder_.is_after_fault()) return;
    aftermath_ = aftermath_calls;
    if (context_.tracer.narrows()) context_.tracer.follow_next_calls(aftermath_calls);
}

void FaultRecorder::set_met(std::size_t fault, bool is_met) {
    if (std::exchange(matches_.at(fault).is_met, is_met) != is_met) is_met ? --unmet_ : ++unmet_;
}

void FaultRecorder::set_untouched(std::size_t fault, bool untouched) {
    set_met(fault, !untouched);
    context_.seen.faults[fault].untouched = untouched;
}

void FaultRecorder::matched(std::size_t fault, const trace::Caller& caller,
                            const trace::Target* target) {
    set_met(fault, true);
    Matches& matches = matches_[fault];
    if (matches.first_thread == 0) matches.first_thread = caller.tid;
    if (matches.first_thread != caller.tid) context_.seen.faults[fault].concurrent = true;
    const bool is_file =
        target != nullptr && target->is_file() && target->type != trace::Target::Type::directory;
    if (const std::string_view path = is_file ? std::string_view(target->path) : "";
        path != matches.last_path) {
        matches.last_path = path;
        matches.last_glob =
            is_file ? recorder_.place_of(faults::relative_to(context_.directory, path)) : "";
    }
    if (matches.recent.size() == recent_limit) matches.recent.pop_front();
    Hit& hit = matches.recent.emplace_back(Hit{++matches.count});
    if (is_file &&
        (matches.per_glob.size() < path_limit || matches.per_glob.contains(matches.last_glob))) {
        hit.path = matches.last_glob;
        hit.nth_on_path = ++matches.per_glob[hit.path];
    }
}

void FaultRecorder::injected(std::size_t fault, const trace::Call& call,
                             const trace::Target* target, const CallResult& result,
                             std::uint64_t nth) {
    follow_aftermath();
    touched(fault);
    context_.last_injected_call = call.id;
    if (std::vector<Hit>& hits = context_.seen.faults[fault].hits;
        nth > 0 && hits.size() < hit_limit) {
        const auto& recent = matches_[fault].recent;
        const auto hit = std::ranges::find(recent, nth, &Hit::nth);
        hits.push_back(hit != recent.end() ? *hit : Hit{nth});
    }

    if (target != nullptr) target->peer.capture();
    Injection injection{.fault = fault,
                        .thread = id_of(call.caller),
                        .thread_name = *call.thread_name,
                        .syscall = std::string(call.syscall->name),
                        .target = target != nullptr ? target_text(*target, context_) : "",
                        .temporary = target != nullptr && temporaries_.contains(target->path),
                        .result = result,
                        .nth = nth};
    injection.place = recorder_.place_of(injection.target);
    if (++matches_[fault].injections <= stacks_per_fault)
        injection.stack = context_.unwinder.stack(call.caller.pid, call.caller.tid);
    // Reading a first stack takes a while, and the program meets the fault only afterwards.
    injection.time = context_.now();
    recorder_.add({injection.time, injection.thread,
                   CallEnded{true, injection.syscall, injection.place, result}});
    Launch& launch = context_.launch();
    launch.injections_left_out += make_room(launch.injections, injection_limit);
    launch.injections.push_back(std::move(injection));
}

std::string FaultRecorder::named_place(const Fault& fault) const {
    const Selector& selector = fault.selector;
    if (fault_type(fault.effect).target != Kind::socket) return selector.path;
    return with_port_name(selector.address.empty() ? selector.local : selector.address,
                          context_.setting.ports);
}

void FaultRecorder::event_began(std::size_t fault, const trace::Target* place) {
    follow_aftermath();
    const Fault& spec = context_.scenario.faults[fault];
    // One that begins at a call has been touched by that call.
    set_untouched(fault,
                  place == nullptr && begins_at_trigger(spec, context_.scenario.is_server()));
    const std::string where = place != nullptr ? target_text(*place, context_) : named_place(spec);
    if (FaultRecord& record = context_.seen.faults[fault]; !record.began) {
        record.began = context_.now();
        record.began_on = where;
        record.began_on_client = place != nullptr ? context_.listener_of(*place) != nullptr
                                                  : !spec.selector.local.empty();
    }
    recorder_.add({context_.now(), {}, FaultChanged{effect_name(spec.effect), true, where}});
}

void FaultRecorder::event_ended(std::size_t fault) {
    const std::string name = effect_name(context_.scenario.faults[fault].effect);
    recorder_.add({context_.now(), {}, FaultChanged{name, false}});
}

void FaultRecorder::cannot_imitate(const std::string& text) {
    notice(text);
    std::vector<std::string>& list = context_.seen.unimitated;
    if (list.size() < unimitated_limit && !sys::contains(list, text)) list.push_back(text);
}

bool FaultRecorder::service_listens(const std::string& name) const {
    return std::ranges::any_of(context_.scenario.services, [&](const Service& service) {
        return service.name == name && !service.ready.port.empty();
    });
}

bool FaultRecorder::stack_matches(const trace::Caller& thread, std::string_view glob) {
    const Stack stack = context_.unwinder.stack(thread.pid, thread.tid, stacks::Detail::all);
    const bool matches = std::ranges::any_of(
        stack.frames, [&](const Frame& frame) { return frame_matches(glob, frame); });
    // The frame that was asked for may be among those that could not be read.
    if (!matches && !stack.note.empty()) notice(stack.note);
    return matches;
}

void FaultRecorder::record(const std::vector<faults::Tally>& tallies) {
    Observation& seen = context_.seen;
    for (std::size_t i = 0; i < tallies.size(); ++i) {
        FaultRecord& record = seen.faults[i];
        record.matched = tallies[i].matched;
        record.fired = tallies[i].fired;
        record.opened = tallies[i].opened;
        record.closed = tallies[i].closed;
        record.outranked = tallies[i].outranked;
        for (const auto& entry : matches_[i].per_glob) record.paths.push_back(entry.first);
    }
    if (std::ranges::any_of(seen.faults, &FaultRecord::untouched))
        seen.files = nearest_files(context_.directory);
}

}  // namespace faultrun::run
