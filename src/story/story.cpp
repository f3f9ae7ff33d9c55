#include "story/story.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "story/evidence.hpp"
#include "story/phrases.hpp"
#include "story/sections.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t threads_shown = 12;
constexpr std::size_t faults_shown = 8;

// The frame that matters, and the one that called it.
std::string place_in_code(const Stack& stack) {
    const Frame* frame = leading_frame(stack);
    if (frame == nullptr) return "";
    std::string text = describe(*frame);
    const auto* end = stack.frames.data() + stack.frames.size();
    const auto* caller = std::find_if(frame + 1, end, [](const auto& it) { return !it.runtime; });
    if (caller != end && !caller->function.empty()) text += ", from " + describe(*caller);
    return text;
}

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
std::string landing(const JudgedRun& judged, const Injection& injection) {
    const Launch& launch = judged.launch();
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

void tell_fault(const JudgedRun& judged, std::size_t index, Lines& lines) {
    const Fault& fault = judged.scenario.faults[index];
    const FaultRecord& record = judged.run.faults[index];
    const Injection* first = telling_injection(judged.launch(), index);
    const bool was_met = first != nullptr;
    const std::string name = effect_name(fault.effect);
    // The result of an errno or a delay says which fault it is.
    const bool tells_result = was_met && !record.began;
    const bool names_fault = tells_result && (error_of(first->result) != 0 ||
                                              std::holds_alternative<CallDelay>(first->result));
    std::string line = names_fault    ? phrase(first->result)
                       : tells_result ? fmt::format("{} ({})", name, phrase(first->result))
                                      : name;
    if (record.began)
        line += " on " + (record.began_on == "." ? "the run directory" : record.began_on) + ',';
    if (!was_met) {
        return lines.push_back(line + (record.began ? " which was not seen to fail any call"
                                                    : ", at a call that is not recorded"));
    }

    line += ' ' + landing(judged, *first);
    if (record.fired > 1 && !record.began)
        line += fmt::format(", and at {} more", record.fired - 1);
    lines.push_back(line);
    const std::string place = place_in_code(first->stack);
    lines.push_back(fmt::format("in thread {}{}{}", thread_text(judged.launch(), first->thread),
                                place.empty() ? "" : ", ", place));
}

Lines faults(const JudgedRun& judged) {
    Lines lines;
    std::size_t fired = 0;
    for (std::size_t i = 0; i < judged.run.faults.size(); ++i) {
        if (judged.run.faults[i].took_effect() && ++fired <= faults_shown)
            tell_fault(judged, i, lines);
    }
    if (fired > faults_shown)
        lines.push_back(fmt::format("and {} more faults", fired - faults_shown));
    return lines;
}

Lines waiting(const Launch& launch) {
    Lines lines;
    if (launch.activity.repeating)
        lines.push_back("in the last second, " + phrase(*launch.activity.repeating));
    // Pools have many threads that wait alike.
    std::vector<std::pair<const BlockedThread*, std::size_t>> groups;
    for (const BlockedThread& thread : launch.blocked) {
        auto group = std::ranges::find_if(groups, [&](const auto& it) {
            return it.first->syscall == thread.syscall && it.first->wait == thread.wait &&
                   it.first->stack.frames == thread.stack.frames;
        });
        if (group == groups.end()) group = groups.insert(group, {&thread, 0});
        ++group->second;
    }
    for (std::size_t i = 0; i < std::min(groups.size(), threads_shown); ++i) {
        const BlockedThread& thread = *groups[i].first;
        const std::size_t others = groups[i].second - 1;
        const std::string awaited = phrase(thread.wait);
        std::string line = "thread " + thread.thread.text();
        if (others > 0) line += fmt::format(" and {} more", others);
        line += !thread.syscall.empty() ? ": in " + thread.syscall
                : awaited.empty()       ? ": running"
                                        : ": waiting";
        if (!awaited.empty()) line += ", for " + awaited;
        lines.push_back(line);
        if (const std::string place = place_in_code(thread.stack); !place.empty())
            lines.push_back("  at " + place);
    }
    if (groups.size() > threads_shown) lines.emplace_back("and more threads, in report.json");
    return lines;
}

Lines healthy_run(const JudgedRun& judged) {
    if (judged.baseline == nullptr) return {};
    const Observation& run = *judged.baseline;
    if (!run.error.empty()) return {"without faults, the run could not be made: " + run.error};
    if (!judge::survived(judged.scenario, run)) {
        const Outcome outcome = judge::findings_of(judged.scenario, run, nullptr).front();
        const bool says = run.check && !run.check->passed && !run.check->said.empty();
        return {fmt::format("without faults: {}{}{}", outcome_name(outcome),
                            run.program().exit ? ", " + run.program().exit->describe() : "",
                            says ? ", " + run.check->said : "")};
    }
    if (judged.launch().ending == Ending::exited) return {};
    return {"without faults it ends in " + duration_text(run.program().duration)};
}

bool is_bad(Outcome outcome) {
    return outcome != Outcome::survived && outcome != Outcome::clean_failure;
}

template <class List, class Name>
std::string alternatives(const List& list, const Name& name) {
    std::string text;
    for (const auto& item : list) text.append(text.empty() ? "" : " or ").append(name(item));
    return text;
}

std::string reason_text(const JudgedRun& judged) {
    const Expectation& expect = judged.scenario.expect;
    const Observation& run = judged.run;
    switch (judged.judgement.reason) {
        using enum judge::Reason;
        case none:
        case run_failed: break;
        case may_be_slow: return "and it may only be slow";
        case no_fault_met: return "but no fault fired";
        case baseline_not_made: return "but the run without faults could not be made";
        case baseline_fails: return "but it does not survive without faults either";
        case other_outcome: return "expected " + alternatives(expect.outcomes, outcome_name);
        case other_exit:
            return (run.program().exit ? run.program().exit->describe() : "no exit") +
                   ", expected " + alternatives(expect.exits, std::mem_fn(&sys::Exit::describe));
        case missing_in_stdout: return "but stdout has no '" + run.missing_in_stdout[0] + "'";
        case missing_in_stderr: return "but stderr has no '" + run.missing_in_stderr[0] + "'";
        case fault_not_met: return "but a fault never fired";
        case not_imitated: return "but a fault could not be imitated in full";
    }
    return "";
}

Lines lines_of(const std::vector<std::string>& texts) {
    Lines lines;
    for (const std::string& text : texts) {
        for (const std::string_view line : sys::split(text, '\n')) lines.emplace_back(line);
    }
    return lines;
}

}  // namespace

std::string headline(const JudgedRun& judged) {
    const judge::Judgement& judgement = judged.judgement;
    const auto outcome = judgement.outcome();
    if (!outcome) return judged.run.error.substr(0, judged.run.error.find('\n'));
    const std::string name(outcome_name(*outcome));
    if (judgement.verdict != judge::Verdict::pass) return name + ", " + reason_text(judged);
    return is_bad(*outcome) ? name + ", as expected" : name;
}

bool is_worth_telling(const JudgedRun& judged) {
    if (judged.judgement.verdict != judge::Verdict::pass) return true;
    const Outcome outcome = *judged.judgement.outcome();
    return outcome == Outcome::survived ? !casualties(judged.launch()).empty() : is_bad(outcome);
}

std::vector<Section> story(const JudgedRun& judged) {
    const Observation& run = judged.run;
    std::vector<Section> sections;
    if (!run.error.empty()) {
        Lines details = lines_of({run.error});
        details.erase(details.begin());
        sections = {{"output", details}};
    } else {
        sections = {{"fault", faults(judged)},
                    {"unfired", unfired(judged)},
                    {"then", sequel(judged.launch())},
                    {"order", order(judged)},
                    {"threads", waiting(judged.launch())},
                    {"stderr", stderr_lines(judged)},
                    {"healthy", healthy_run(judged)},
                    {"harm", harm(judged)},
                    {"ignore?", can_it_be_ignored(judged)},
                    {"advice", advice(judged)}};
    }
    sections.push_back({"note", lines_of(notes_of(judged))});
    if (run.kept) sections.push_back({"kept", {run.directory}});
    std::erase_if(sections, [](const Section& section) { return section.lines.empty(); });
    return sections;
}

}  // namespace faultrun::story
