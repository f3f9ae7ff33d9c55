#include "story/fired.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "story/evidence.hpp"
#include "story/phrases.hpp"
#include "story/power_cut.hpp"
#include "sys/names.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t faults_shown = 8;

// "1:3 (Thread-1)". Python's names for its threads are known only from their tracebacks.
std::string thread_text(const Launch& launch, const ThreadId& thread) {
    const auto named = std::ranges::find_if(launch.exceptions, [&](const auto& it) {
        return it.thread == thread && !it.exception.thread_name.empty();
    });
    return named == launch.exceptions.end()
               ? thread.text()
               : fmt::format("{} ({})", thread.text(), named->exception.thread_name);
}

// Whether the fault's count is that of one kind of call on one target, as "write 3 of log" says.
bool counts_one_place(const Fault& fault, const FaultRecord& record, const Injection& injection) {
    const Selector& selector = fault.selector;
    if (fault.timing.after || !selector.process.empty() || !selector.program.empty() ||
        !selector.thread.empty() || !selector.stack.empty())
        return false;
    if (injection.nth == 1) return true;
    if (selector.families.size() + selector.syscalls.size() > 1) return false;
    const auto hit = std::ranges::find(record.hits, injection.nth, &Hit::nth);
    if (hit != record.hits.end() && !hit->path.empty()) return hit->nth_on_path == injection.nth;
    return injection.place.empty() || selector.streams.size() + selector.descriptors.size() == 1;
}

// "at write 3 of log", "first met by write of log"
std::string landing(const JudgedRun& judged, const Launch& launch, const Injection& injection) {
    const std::string of_place = injection.place.empty() ? "" : " of " + injection.place;
    if (injection.nth == 0) {
        const auto first = std::ranges::find(launch.injections, injection.fault, &Injection::fault);
        return (&*first == &injection ? "first met by " : "met by ") + injection.syscall + of_place;
    }
    if (counts_one_place(judged.scenario.faults[injection.fault],
                         judged.run.faults[injection.fault], injection))
        return fmt::format("at {} {}{}", injection.syscall, injection.nth, of_place);
    return fmt::format("at {}{} (matching call {})", injection.syscall, of_place, injection.nth);
}

// "cancel (SIGTERM)", "service-down (SIGKILL to db)". Empty for a fault that is no signal.
std::string signal_sent(const Effect& effect) {
    if (const auto* cancel = std::get_if<Cancel>(&effect))
        return fmt::format("{} ({})", effect_name(effect), sys::signal_name(cancel->signal));
    const auto* down = std::get_if<ServiceDown>(&effect);
    return down == nullptr ? ""
                           : fmt::format("{} ({} to {})", effect_name(effect),
                                         sys::signal_name(down->signal), down->service);
}

// When a fault began that hit no call.
std::string moment(const Fault& fault, bool is_server) {
    if (!fault.timing.after || !begins_at_trigger(fault, is_server))
        return fmt::format("at matching call {}", fault.timing.nth.value_or(1));
    if (const auto* output = std::get_if<OutputTrigger>(&*fault.timing.after))
        return "after the output '" + output->regex + "'";
    if (const auto* timer = std::get_if<TimeTrigger>(&*fault.timing.after))
        return "after " + duration_text(timer->time);
    return "after the call that its `after` names";
}

// The fault's name or, for one that is no event, what it did to the call.
std::string what_came(const Fault& fault, const FaultRecord& record, const Injection* first) {
    if (std::string signal = signal_sent(fault.effect); !signal.empty()) return signal;
    std::string name = effect_name(fault.effect);
    if (record.began && !record.began_on.empty())
        return name + " on " + (record.began_on == "." ? "the run directory" : record.began_on);
    if (record.began || first == nullptr) return name;
    // The result of an errno or a delay says which fault it is.
    const bool names_fault =
        error_of(first->result) != 0 || std::holds_alternative<CallDelay>(first->result);
    return names_fault && !loses_data(fault.effect)
               ? phrase(first->result)
               : fmt::format("{} ({})", name, phrase(first->result));
}

std::string kill_text(const Launch& launch, Duration signalled, Duration kill_after) {
    const bool came = std::ranges::any_of(launch.processes, [&](const ProcessRecord& it) {
        return it.exit.signal == SIGKILL && it.ended_by.kind == Sender::Kind::fault &&
               it.ended >= signalled + kill_after;
    });
    return fmt::format("SIGKILL {} {} later", came ? "followed" : "was due",
                       duration_text(kill_after));
}

void tell_fault(const JudgedRun& judged, const Launch& launch, std::size_t index, Lines& lines) {
    const Fault& fault = judged.scenario.faults[index];
    const FaultRecord& record = judged.run.faults[index];
    const Injection* first = telling_injection(judged, index);
    std::string line = fault.timing.during == Phase::recover ? "in the recovery, " : "";
    line += what_came(fault, record, first);
    if (first != nullptr) {
        line += (record.began ? ", " : " ") + landing(judged, launch, *first);
        if (record.fired > 1 && !record.began)
            line += fmt::format(", and at {} more", record.fired - 1);
    } else if (!record.began) {
        line += ", at a call that is not recorded";
    } else if (signal_sent(fault.effect).empty() && !loses_data(fault.effect)) {
        line += ", which was not seen to fail any call";
    } else {
        line += ' ' + moment(fault, judged.scenario.is_server());
    }
    lines.push_back(line);
    if (first != nullptr) {
        const std::string place = place_in_code(first->stack);
        lines.push_back(fmt::format("in thread {}{}{}", thread_text(launch, first->thread),
                                    place.empty() ? "" : ", ", place));
        if (std::string call = library_call(first->stack); !call.empty())
            lines.push_back(std::move(call));
        if (!first->stack.test.empty()) lines.push_back("in the test " + first->stack.test);
    }
    const auto* cancel = std::get_if<Cancel>(&fault.effect);
    if (cancel == nullptr || !cancel->kill_after || *cancel->kill_after >= forever) return;
    const Duration signalled = first != nullptr ? first->time : record.began.value_or(Duration{});
    lines.push_back(kill_text(launch, signalled, *cancel->kill_after));
}

}  // namespace

Lines fired(const JudgedRun& judged) {
    Lines lines;
    std::size_t count = 0;
    for (std::size_t i = 0; i < judged.run.faults.size(); ++i) {
        const Launch* launch = judged.launch_of(i);
        const Fault& fault = judged.scenario.faults[i];
        if (std::holds_alternative<PowerLoss>(fault.effect) &&
            !names_a_moment(fault.selector, fault.timing))
            continue;
        if (launch != nullptr && judged.run.faults[i].took_effect() && ++count <= faults_shown)
            tell_fault(judged, *launch, i, lines);
    }
    if (count > faults_shown)
        lines.push_back(fmt::format("and {} more faults", count - faults_shown));
    for (std::string& line : cut_lines(judged)) lines.push_back(std::move(line));
    return lines;
}

}  // namespace faultrun::story
