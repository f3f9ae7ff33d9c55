#include "report/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "story/comparison.hpp"
#include "story/milestones.hpp"
#include "story/phrases.hpp"
#include "story/power_cut.hpp"
#include "story/sections.hpp"
#include "story/story.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

// These names are a part of the stored format. Each list is in the order of its enumeration.
constexpr std::array timeline_kinds{"injection", "event",      "failed-call", "signal",
                                    "exception", "thread-end", "process-end", "start",
                                    "ready",     "stop"};
constexpr std::array<std::string_view, 4> role_labels{"then", "note", "kept", "replay"};

double rounded_seconds(Duration time) {
    return std::round(seconds(time) * 1e6) / 1e6;
}

Exit exit_of(const sys::Exit& exit) {
    return exit.signal != 0 ? Exit{.signal = sys::signal_name(exit.signal)} : Exit{exit.code};
}

TimelineEntry::Kind entry_kind(const TimelineEvent& event) {
    using enum TimelineEntry::Kind;
    constexpr std::array by_type{failed_call, fault, signal, exception, thread_end, process_end};
    return event.is_injection() ? injection : by_type.at(event.what.index());
}

std::vector<TimelineEntry> entries_of(const std::vector<story::Milestone>& milestones) {
    using enum TimelineEntry::Kind;
    constexpr std::array by_kind{start, ready, stop, signal, process_end};
    std::vector<TimelineEntry> entries;
    for (const story::Milestone& it : milestones) {
        const TimelineEntry::Kind kind = by_kind.at(static_cast<std::size_t>(it.kind));
        entries.push_back({timeline_kinds.at(static_cast<std::size_t>(kind)), "", it.text,
                           rounded_seconds(it.time)});
    }
    return entries;
}

// `run` is a Run or a RecoveryEntry.
template <class Entry>
void add_launch(Entry& run, const Launch& launch, const std::vector<story::Milestone>& milestones) {
    const auto moment = [&](Duration time) { return rounded_seconds(launch.start + time); };
    run.timeline = entries_of(milestones);
    run.seconds = rounded_seconds(launch.duration);
    run.deadlock = launch.ending == Ending::deadlock;
    run.orphans = launch.orphans;
    run.tasks = launch.tasks;
    run.left_out = {launch.injections_left_out, launch.timeline_left_out};
    if (launch.exit) run.exit = exit_of(*launch.exit);
    for (const Injection& it : launch.injections) {
        run.injections.push_back({it.thread.process, it.thread.text(), it.thread_name, it.syscall,
                                  it.target, it.place, story::phrase(it.result), it.fault, it.nth,
                                  moment(it.time), it.stack});
    }
    for (const RaisedException& it : launch.exceptions) {
        const Exception& raised = it.exception;
        run.exceptions.push_back({it.thread.process, it.thread.text(), raised.thread_name,
                                  raised.type, raised.message, raised.language, raised.location,
                                  moment(it.time)});
    }
    for (const BlockedThread& it : launch.blocked) {
        run.blocked.push_back({it.thread.process, it.thread.text(), it.thread_name, it.syscall,
                               story::phrase(it.wait), it.stack});
    }
    for (const ProcessRecord& it : launch.processes) {
        run.processes.push_back(
            {it.lineage, it.program, story::phrase(it.ended_by), {}, {}, it.stack});
        if (!it.ended) continue;
        run.processes.back().exit = exit_of(it.exit);
        run.processes.back().time = moment(*it.ended);
    }
    for (const TimelineEvent& it : launch.timeline) {
        run.timeline.push_back({timeline_kinds.at(static_cast<std::size_t>(entry_kind(it))),
                                it.as<FaultChanged>() != nullptr ? "" : it.thread.text(),
                                story::phrase(it), moment(it.time), it.count});
    }
    if (!milestones.empty()) std::ranges::stable_sort(run.timeline, {}, &TimelineEntry::time);
}

std::optional<Exit> exit_of(const HelperRecord& helper) {
    return helper.exit ? std::optional(exit_of(*helper.exit)) : std::nullopt;
}

std::optional<CutEntry::Call> entry_of(const std::optional<DiskCall>& call) {
    if (!call) return std::nullopt;
    return CutEntry::Call{call->syscall, call->path, call->to, story::phrase(*call), call->stack};
}

void add_cut(Run& run, const story::JudgedRun& judged, const PowerCut& cut) {
    run.states = {cut.tried, cut.failed, cut.untested, cut.is_share ? verdict_text(judged) : ""};
    CutEntry& entry = run.cut.emplace(CutEntry{rounded_seconds(cut.duration)});
    for (const CutPoint& it : cut.row)
        entry.calls.push_back(
            {it.number, it.tried, it.failed, entry_of(it.call), it.is_reported, it.is_lost});
    if (!cut.worst) return;
    entry.state = cut.worst->pin;
    entry.next = entry_of(cut.worst->next);
    entry.kept = entry_of(cut.worst->kept);
    for (const LostCalls& it : cut.worst->lost) entry.lost.push_back(entry_of(it.first).value());
}

void add_observation(Run& run, const model::Scenario& scenario, const Observation& seen) {
    run.error = seen.error;
    run.ran_in = seen.directory;
    run.kept = seen.kept;
    run.seed = seen.seed;
    run.unimitated = seen.unimitated;
    if (seen.check) run.check = {seen.check->passed, seen.check->said};
    if (seen.invariant) run.invariant = {seen.invariant->passed, seen.invariant->said};
    add_launch(run, seen.program(), story::launch_milestones(scenario, seen.program(), Phase::run));
    if (const Launch* launch = seen.recovery()) {
        add_launch(run.recovery.emplace(RecoveryEntry{rounded_seconds(launch->start)}), *launch,
                   story::launch_milestones(scenario, *launch, Phase::recover));
    }
    if (scenario.skips_time()) {
        run.skipped = rounded_seconds(seen.program().clock.skipped);
        if (run.recovery) run.recovery->skipped = rounded_seconds(seen.recovery()->clock.skipped);
    }
    if (seen.workload) {
        run.workload = {exit_of(*seen.workload), seen.workload->stuck,
                        entries_of(story::workload_milestones(seen))};
    }
    for (const HelperRecord& it : seen.services)
        run.services.push_back({it.name, exit_of(it), entries_of(story::service_milestones(it))});
}

}  // namespace

bool TimelineEntry::is(Kind wanted) const {
    return kind == timeline_kinds.at(static_cast<std::size_t>(wanted));
}

Section::Role Section::role() const {
    return static_cast<Role>(std::ranges::find(role_labels, label) - role_labels.begin());
}

const RecoveryEntry* Run::failed_recovery() const {
    return recovery && outcome == outcome_name(Outcome::unrecoverable) ? &*recovery : nullptr;
}

void Run::move_to(const std::string& folder) {
    report = folder;
    replay_command =
        "faultrun replay " + sys::shell_quote(folder.starts_with('-') ? "./" + folder : folder);
    for (Section& section : story) {
        if (section.role() == Section::Role::replay) section.lines = {replay_command};
    }
}

void Run::make_finding(Finding facts, Texts trigger_lines) {
    finding = std::move(facts);
    if (finding.known) {
        verdict = judge::Verdict::pass;
        headline = story::known_headline(outcome);
    }
    story.insert(std::ranges::find(story, Section::Role::replay, &Section::role),
                 {{"triggers", std::move(trigger_lines)}, {"id", {finding.id}}});
}

Run report_of(const story::JudgedRun& judged, const std::string& folder) {
    const model::Scenario& scenario = judged.scenario;
    Run run{.name = scenario.name,
            .description = scenario.description,
            .scenario = scenario.file,
            .scenario_dir = scenario.directory,
            .verdict = judged.judgement.verdict,
            .signature = judged.judgement.signature,
            .headline = headline(judged),
            .notes = notes_of(judged)};
    add_observation(run, scenario, judged.run);
    if (judged.run.power_cut && run.error.empty()) add_cut(run, judged, *judged.run.power_cut);
    for (const Outcome it : judged.judgement.findings) run.findings.emplace_back(outcome_name(it));
    if (!run.findings.empty()) run.outcome = run.findings.front();
    if (judged.baseline != nullptr) {
        const auto findings = judge::findings_of(scenario, *judged.baseline, nullptr);
        run.baseline = {std::string(findings.empty() ? "" : outcome_name(findings.front())),
                        rounded_seconds(judged.baseline->program().duration)};
    }
    for (std::size_t i = 0; i < scenario.faults.size(); ++i) {
        const model::Fault& fault = scenario.faults[i];
        const auto record = i < judged.run.faults.size() ? judged.run.faults[i] : FaultRecord{};
        run.faults.push_back({effect_name(fault.effect), fault.text, record.matched, record.fired,
                              record.untouched, fault.timing});
    }
    for (const story::Section& it : story::story(judged)) run.story.push_back({it.label, it.lines});
    if (run.error.empty()) run.story.push_back({std::string(role_labels.back())});
    run.move_to(folder);
    return run;
}

std::vector<CallListing::Row> call_rows(const std::vector<model::CallCount>& calls) {
    std::vector<CallListing::Row> rows;
    for (const model::CallCount& it : calls) {
        const std::string family(sys::family_name(it.family));
        rows.push_back({it.count, family, it.syscall, it.thread.process, it.thread.text(),
                        it.program, std::string(name_of(it.kind)), std::string(name_of(it.stream)),
                        it.target});
        if (it.fd >= 0) rows.back().fd = it.fd;
        rows.back().local = it.local;
        if (it.during != Phase::run)
            rows.back().during = phase_names.at(static_cast<std::size_t>(it.during));
    }
    return rows;
}

std::span<const Cell> Summary::grid() const {
    return explore && explore->grid ? *explore->grid : std::span<const Cell>();
}

bool Summary::has_unmade_trial() const {
    return std::ranges::count(grid(), judge::TrialState::error, &Cell::state) > 0;
}

Texts Summary::doubts() const {
    std::map<std::string, judge::Coverage> programs;
    for (const Cell& cell : grid()) {
        const auto is_its_failure = [&](const Run& it) {
            return it.report == cell.report && !it.finding.known;
        };
        if (!cell.report.empty() && std::ranges::any_of(runs, is_its_failure)) return {};
        programs[cell.program].add(cell.state(), !cell.suspected.empty());
    }
    if (explore && explore->inconclusive) return *explore->inconclusive;
    Texts found;
    for (const auto& [program, coverage] : programs) {
        if (coverage.is_inconclusive()) found.push_back(story::doubt(program, coverage));
    }
    return found;
}

}  // namespace faultrun::report
