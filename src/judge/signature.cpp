#include "judge/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "judge/judge.hpp"
#include "model/name_shapes.hpp"
#include "sys/hash.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

constexpr int frames_that_count = 3;

const std::vector<Frame>& signed_frames(const Stack& stack) {
    return stack.released_frames.empty() ? stack.frames : stack.released_frames;
}

// The first frame outside the runtime, else the first, else null.
const Frame* first_signed_frame(const Stack& stack) {
    const std::vector<Frame>& frames = signed_frames(stack);
    if (frames.empty()) return nullptr;
    const auto outside = std::ranges::find(frames, false, &Frame::runtime);
    return outside == frames.end() ? &frames.front() : &*outside;
}

std::string site(const Stack& stack) {
    std::string text;
    int count = 0;
    for (const Frame& frame : signed_frames(stack)) {
        if (frame.runtime) continue;
        if (frame.line > 0) {
            text +=
                fmt::format("{} {}:{};", frame.function, sys::base_name(frame.file), frame.line);
        } else if (!frame.function.empty()) {
            text += fmt::format("{}+{:x};", frame.function, frame.symbol_offset);
        } else {
            text += fmt::format("{}+{:x};", frame.module, frame.offset);
        }
        if (++count == frames_that_count) break;
    }
    return text;
}

// Which call such a fault meets first depends on how far each thread has got.
bool lands_by_chance(const Scenario& scenario, const Fault& fault) {
    const std::optional<Trigger>& after = fault.timing.after;
    // A server is not held at a line of its workload's.
    if (after && (std::holds_alternative<TimeTrigger>(*after) ||
                  (scenario.is_server() && std::holds_alternative<OutputTrigger>(*after))))
        return true;
    return begins_at_trigger(fault, scenario.is_server());
}

// The first call that the state lost, or else the one that destroyed older data.
std::string cause_of(const FailedState& state) {
    const auto call = !state.lost.empty() ? state.lost.front().first : state.overwrite;
    if (!call) return "";
    const std::string code = site(call->stack);
    return fmt::format("{} {}", call->syscall, code.empty() ? name_shape(call->path) : code);
}

// How a recovery failed, and where.
std::string failure_of(const Launch& recovery) {
    if (!recovery.exit || recovery.processes.empty()) return "stuck";
    const ProcessRecord* origin = origin_of_crash(recovery, recovery.processes.front());
    const RaisedException* raised =
        origin != nullptr ? last_exception(recovery, origin->lineage) : nullptr;
    if (raised == nullptr) return recovery.exit->describe();
    return raised->exception.type +
           std::string(sys::base_name(raised->exception.signed_location()));
}

}  // namespace

std::string script_of(const Scenario& scenario) {
    const auto* argv = std::get_if<Argv>(&scenario.run);
    const auto* shell = std::get_if<ShellCommand>(&scenario.run);
    const auto words = argv != nullptr ? std::vector<std::string_view>(argv->begin(), argv->end())
                                       : sys::split(shell->text, ' ');
    const auto script = std::find_if(words.begin() + (words.empty() ? 0 : 1), words.end(),
                                     [](auto word) { return !word.starts_with('-'); });
    return script == words.end() ? "" : name_shape(std::string(*script));
}

std::string signature(const Scenario& scenario, const Observation& run, Outcome outcome) {
    const Launch& launch = run.program();
    // By kind of fault and not by position, since a replay lists one fault for each random hit.
    std::map<std::string, std::string> landings;
    bool by_chance = false;
    for (std::size_t i = 0; i < run.faults.size(); ++i) {
        if (run.faults[i].fired == 0 || !lands_by_chance(scenario, scenario.faults.at(i))) continue;
        by_chance = true;
        landings.emplace(effect_name(scenario.faults[i].effect),
                         name_shape(scenario.faults[i].selector.path));
    }
    std::vector<Injection> injections = launch.injections;
    if (const Launch* recovery = run.recovery())
        injections.insert(injections.end(), recovery->injections.begin(),
                          recovery->injections.end());
    for (const Injection& injection : injections) {
        const Fault& fault = scenario.faults.at(injection.fault);
        // Under --inject a stream is whatever the caller had, and in the replay it is a pipe.
        // Python's frames tell the place better than a name does, which may be a temporary file's.
        const Frame* frame = first_signed_frame(injection.stack);
        const bool by_name = !injection.temporary && fault.selector.streams.empty() &&
                             (frame == nullptr || !frame->is_python() || frame->runtime);
        const std::string target = by_name ? name_shape(injection.place) : "";
        landings.emplace(effect_name(fault.effect), target + ' ' + site(injection.stack));
    }

    if (run.power_cut) {
        landings[effect_name(PowerLoss{})] =
            run.power_cut->worst ? cause_of(*run.power_cut->worst) : "";
        by_chance = true;
    }

    std::string text(outcome_name(outcome));
    for (const auto& [fault, landing] : landings) text += fmt::format("\n{} {}", fault, landing);
    if (launch.processes.empty()) return sys::hash_text(text).substr(0, 12);

    const ProcessRecord& program = launch.processes.front();
    text += '\n' + name_shape(program.program);
    // Without a stack to go by, two scripts of one interpreter must still differ.
    if (by_chance || landings.empty()) text += ' ' + script_of(scenario);
    if (outcome == Outcome::unrecoverable) {
        text += '\n' + failure_of(*run.recovery());
    } else if (outcome == Outcome::crash) {
        const ProcessRecord& origin = *origin_of_crash(launch, program);
        text += '\n' + origin.exit.describe();
        if (const RaisedException* raised = last_exception(launch, origin.lineage)) {
            const std::string location(sys::base_name(raised->exception.signed_location()));
            text += raised->exception.type + (by_chance ? line_shape(location) : location);
            if (location.empty() && landings.empty()) text += site(origin.stack);
        } else if (origin.ended_by.is_own_doing()) {
            text += site(origin.stack);
        }
    } else if (outcome == Outcome::hang && landings.empty() && !launch.blocked.empty()) {
        text += site(launch.blocked.front().stack);
    } else if (launch.ending == Ending::deadlock && !by_chance) {
        // Without the line: how far the main thread gets in its loop is up to the scheduler.
        const Frame* frame =
            launch.blocked.empty() ? nullptr : first_signed_frame(launch.blocked.front().stack);
        if (frame != nullptr) text += '\n' + frame->function;
    }
    return sys::hash_text(text).substr(0, 12);
}

}  // namespace faultrun::judge
