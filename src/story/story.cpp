#include "story/story.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "story/evidence.hpp"
#include "story/fired.hpp"
#include "story/phrases.hpp"
#include "story/power_cut.hpp"
#include "story/sections.hpp"
#include "story/setbacks.hpp"
#include "story/tasks.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t threads_shown = 12;

Lines place_lines(const Launch& launch, const BlockedThread& thread) {
    if (thread.stack.frames.empty() || only_serves_tasks(launch, thread)) return {};
    Lines lines{"  at " + place_in_code(thread.stack)};
    if (const std::string call = library_call(thread.stack); !call.empty())
        lines.push_back("  " + call);
    return lines;
}

bool is_jvm_thread(const Stack& stack) {
    const Frame* frame = leading_frame(stack);
    return frame != nullptr && frame->is_jvm();
}

bool runs_java(const BlockedThread& thread) {
    return !thread.stack.frames.empty() && thread.stack.frames.front().language == Language::java;
}

Lines waiting(const Launch& launch) {
    Lines lines;
    if (launch.activity.repeating) {
        lines.push_back((launch.clock.reached_horizon ? "in the second half of that time, "
                                                      : "in the last second, ") +
                        phrase(*launch.activity.repeating));
    }
    // Pools have many threads that wait alike.
    std::vector<std::pair<const BlockedThread*, std::size_t>> groups;
    const bool has_java = std::ranges::any_of(launch.blocked, runs_java);
    bool has_left_out = false;
    for (const BlockedThread& thread : launch.blocked) {
        if (has_java && is_jvm_thread(thread.stack)) {
            has_left_out = true;
            continue;
        }
        const Lines place = place_lines(launch, thread);
        auto group = std::ranges::find_if(groups, [&](const auto& it) {
            return it.first->syscall == thread.syscall && it.first->wait == thread.wait &&
                   place_lines(launch, *it.first) == place;
        });
        if (group == groups.end()) group = groups.insert(group, {&thread, 0});
        ++group->second;
    }
    if (has_java) {
        std::stable_partition(groups.begin(), groups.end(),
                              [](const auto& it) { return own_frame(it.first->stack) != nullptr; });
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
        for (std::string& place : place_lines(launch, thread)) lines.push_back(std::move(place));
    }
    if (groups.size() > threads_shown) {
        lines.emplace_back("and more threads, in report.json");
    } else if (has_left_out) {
        lines.emplace_back("and the JVM's own threads, in report.json");
    }
    return lines;
}

Lines of_each_launch(const Observation& run, Lines (*tell)(const Launch&)) {
    Lines lines = run.is_cut_short() ? Lines{} : tell(run.program());
    const Lines recovering = run.recovery() != nullptr ? tell(*run.recovery()) : Lines{};
    if (!recovering.empty()) lines.emplace_back("in the recovery:");
    lines.insert(lines.end(), recovering.begin(), recovering.end());
    return lines;
}

std::string healthy_time(const Launch& launch) {
    return time_text(launch.elapsed(), launch.clock.skipped > Duration{});
}

Lines healthy_run(const JudgedRun& judged) {
    if (judged.baseline == nullptr) return {};
    const Observation& run = *judged.baseline;
    if (!run.error.empty()) return {"without faults, the run could not be made: " + run.error};
    if (!judge::survived(judged.scenario, run)) {
        const auto findings = judge::findings_of(judged.scenario, run, nullptr);
        Lines facts = setbacks(judged.scenario, run, findings);
        // A server's status is mostly that of its `stop`.
        if (facts.empty() && run.program().exit && !judged.scenario.is_server())
            facts.push_back(run.program().exit->describe());
        if (run.check && !run.check->passed && !run.check->said.empty())
            facts.push_back(run.check->said);
        facts.emplace(facts.begin(), outcome_name(findings.front()));
        return {fmt::format("without faults: {}", fmt::join(facts, ", "))};
    }
    Lines lines;
    if (judged.program().ending != Ending::exited || has_stuck_workload(judged.run))
        lines.push_back("without faults it ends in " + healthy_time(run.program()));
    const Launch* late = judged.run.recovery();
    if (late != nullptr && late->ending != Ending::exited && run.recovery() != nullptr) {
        lines.push_back("without faults the recovery ends in " + healthy_time(*run.recovery()));
    }
    return lines;
}

bool is_bad(Outcome outcome) {
    return outcome != Outcome::survived && outcome != Outcome::clean_failure &&
           outcome != Outcome::recovered;
}

// The default includes `recovered`, which a scenario without `recover` cannot come to.
std::vector<Outcome> expected_outcomes(const Scenario& scenario) {
    std::vector<Outcome> outcomes = scenario.expect.outcomes;
    if (!scenario.recover && outcomes.size() > 1) std::erase(outcomes, Outcome::recovered);
    return outcomes;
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
        case other_outcome:
            return "expected " + alternatives(expected_outcomes(judged.scenario), outcome_name);
        case other_exit:
            return (run.program().exit ? run.program().exit->describe() : "no exit") +
                   ", expected " + alternatives(expect.exits, std::mem_fn(&sys::Exit::describe));
        case missing_in_stdout: return "but stdout has no '" + run.missing_in_stdout[0] + "'";
        case missing_in_stderr: return "but stderr has no '" + run.missing_in_stderr[0] + "'";
        case fault_not_met: return "but a fault never fired";
        case not_imitated: return "but a fault could not be imitated in full";
        case in_other_share: return "but other partitions have the other states";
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

std::string verdict_text(const JudgedRun& judged) {
    const judge::Judgement& judgement = judged.judgement;
    const auto outcome = judgement.outcome();
    if (!outcome) return judged.run.error.substr(0, judged.run.error.find('\n'));
    const std::string name(outcome_name(*outcome));
    if (judgement.verdict != judge::Verdict::pass) return name + ", " + reason_text(judged);
    return is_bad(*outcome) ? name + ", as expected" : name;
}

std::string headline(const JudgedRun& judged) {
    const auto& cut = judged.run.power_cut;
    if (!cut || !judged.run.error.empty()) return verdict_text(judged);
    return verdict_text(judged) + ' ' + states_text(cut->tried, cut->failed, cut->untested);
}

bool is_worth_telling(const JudgedRun& judged) {
    if (judged.judgement.verdict != judge::Verdict::pass) return true;
    const Outcome outcome = *judged.judgement.outcome();
    return outcome == Outcome::survived ? !casualties(judged.program()).empty() : is_bad(outcome);
}

std::vector<Section> story(const JudgedRun& judged) {
    const Observation& run = judged.run;
    std::vector<Section> sections;
    if (!run.error.empty()) {
        Lines details = lines_of({run.error});
        details.erase(details.begin());
        sections = {{"output", details}};
    } else {
        sections = {{"fault", fired(judged)},
                    {"unfired", unfired(judged)},
                    {"then", sequel(judged)},
                    {"clock", skipped_time(judged)},
                    {"order", order(judged)},
                    {"tasks", of_each_launch(run, task_lines)},
                    {"threads", of_each_launch(run, waiting)},
                    {"peer", silent_peer(judged)},
                    {"stderr", stderr_lines(judged)},
                    {"workload", workload_lines(judged)},
                    {"recovery", recovery_lines(judged)},
                    {"healthy", healthy_run(judged)},
                    {"harm", harm(judged)},
                    {"ignore?", can_it_be_ignored(judged)},
                    {"advice", advice(judged)},
                    {"hint", workload_hint(judged)}};
        const std::vector<Section> of_cut = cut_sections(judged);
        sections.insert(sections.begin() + 1, of_cut.begin(), of_cut.end());
    }
    sections.push_back({"note", lines_of(notes_of(judged))});
    if (run.kept) sections.push_back({"kept", {run.directory}});
    std::erase_if(sections, [](const Section& section) { return section.lines.empty(); });
    return sections;
}

}  // namespace faultrun::story
