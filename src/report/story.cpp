#include "report/story.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/advice.hpp"
#include "report/unfired.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

using judge::Happening;
using judge::Observation;
using Kind = Happening::Kind;
using Lines = std::vector<std::string>;
using scenario::Outcome;

constexpr std::size_t steps_shown = 14;
constexpr std::size_t threads_shown = 12;
constexpr std::size_t faults_shown = 8;
constexpr std::size_t output_shown = 3;

std::string who(const Observation& run, const Happening& happening) {
    if (happening.thread.empty()) return "";
    const std::string process = judge::process_of(happening.thread);
    if (happening.kind != Kind::process_end) return "thread " + happening.thread + ' ';
    const auto record = std::ranges::find(run.processes, process, &judge::ProcessRecord::lineage);
    if (process == "1") return "";
    return fmt::format("process {}{}: ", process,
                       record == run.processes.end() ? "" : " (" + record->program + ')');
}

// The frame that matters, and the one that called it.
std::string place_in_code(const stacks::Stack& stack) {
    const stacks::Frame* frame = stacks::leading_frame(stack);
    if (frame == nullptr) return "";
    std::string text = stacks::describe(*frame);
    const auto* end = stack.frames.data() + stack.frames.size();
    const auto* caller = std::find_if(frame + 1, end, [](const auto& it) { return !it.runtime; });
    if (caller != end && !caller->function.empty()) text += ", from " + stacks::describe(*caller);
    return text;
}

std::vector<Happening>::const_iterator first_fault(const Observation& run) {
    return std::ranges::find_if(run.timeline, [](const Happening& it) {
        return it.kind == Kind::injection || it.kind == Kind::event;
    });
}

// An event may first be met by a call that nobody checks, such as the ioctl of isatty.
const judge::Injection* telling_injection(const Observation& run, std::size_t fault) {
    const judge::Injection* first = nullptr;
    for (const judge::Injection& injection : run.injections) {
        if (injection.fault != fault) continue;
        const sys::Syscall* syscall = sys::find_syscall(injection.syscall);
        if (injection.nth > 0 || (syscall != nullptr && syscall->family != sys::Family::none))
            return &injection;
        if (first == nullptr) first = &injection;
    }
    return first;
}

// "1:3 (Thread-1)". Python's names for its threads are known only from their tracebacks.
std::string thread_text(const Observation& run, const std::string& thread) {
    const auto named = std::ranges::find_if(run.exceptions, [&](const auto& it) {
        return it.thread == thread && !it.exception.thread_name.empty();
    });
    return named == run.exceptions.end()
               ? thread
               : fmt::format("{} ({})", thread, named->exception.thread_name);
}

void tell_fault(const Finished& finished, std::size_t index, Lines& lines) {
    const scenario::Fault& fault = finished.scenario.faults[index];
    const judge::FaultRecord& record = finished.run.faults[index];
    const judge::Injection* first = telling_injection(finished.run, index);
    const bool was_met = first != nullptr;
    const std::string name = effect_name(fault.effect);
    std::string line = was_met && !record.began && !first->result.starts_with(name)
                           ? fmt::format("{} ({})", name, first->result)
                       : was_met && !record.began ? first->result
                                                  : name;
    if (record.began)
        line += " on " + (record.began_on == "." ? "the run directory" : record.began_on) + ',';
    if (!was_met) return lines.push_back(line + " after which no call failed");

    line += first->nth > 0 ? fmt::format(" at {} {}", first->syscall, first->nth)
                           : " first met by " + first->syscall;
    if (!first->place.empty()) line += " of " + first->place;
    if (record.fired > 1 && !record.began)
        line += fmt::format(", and at {} more", record.fired - 1);
    lines.push_back(line);
    const std::string place = place_in_code(first->stack);
    lines.push_back(fmt::format("in thread {}{}{}", thread_text(finished.run, first->thread),
                                place.empty() ? "" : ", ", place));
    if (!first->stack.note.empty()) lines.push_back(first->stack.note);
}

Lines faults(const Finished& finished) {
    Lines lines;
    std::size_t fired = 0;
    for (std::size_t i = 0; i < finished.run.faults.size(); ++i) {
        if (finished.run.faults[i].fired > 0 && ++fired <= faults_shown)
            tell_fault(finished, i, lines);
    }
    if (fired > faults_shown)
        lines.push_back(fmt::format("and {} more faults", fired - faults_shown));
    return lines;
}

// Scripts run programs that fail all the time, and runtimes end their own threads at exit.
bool matters(const Observation& run, const Happening& step) {
    if (step.kind != Kind::thread_end && step.kind != Kind::process_end) return true;
    const bool is_thread = step.kind == Kind::thread_end;
    const auto is_its = [&](const auto& it) {
        return is_thread ? it.thread == step.thread
                         : judge::process_of(it.thread) == judge::process_of(step.thread);
    };
    if (std::ranges::any_of(run.injections, is_its) || std::ranges::any_of(run.exceptions, is_its))
        return true;
    if (is_thread) return run.ending != judge::Ending::exited;
    const auto failed = [&](const Happening& it) {
        return it.kind == Kind::failed_call && is_its(it);
    };
    return step.thread == "1:1" || step.text.starts_with("killed") ||
           std::ranges::any_of(run.timeline, failed);
}

Lines sequel(const Observation& run) {
    const auto fault = first_fault(run);
    const bool has_fault = fault != run.timeline.end();
    const Duration origin = has_fault ? fault->time : Duration{};
    std::vector<Happening> steps;
    std::map<std::pair<std::string, std::string>, std::size_t> told;
    for (auto next = has_fault ? fault : run.timeline.begin(); next != run.timeline.end(); ++next) {
        if (!matters(run, *next)) continue;
        const auto [entry, is_new] =
            told.emplace(std::pair(next->thread, next->text), steps.size());
        if (is_new) {
            steps.push_back(*next);
        } else {
            steps[entry->second].count += next->count;
        }
    }
    // What the fault's own lines have said.
    for (const Kind kind : {Kind::event, Kind::injection}) {
        if (has_fault && !steps.empty() && steps[0].kind == kind && steps[0].count == 1)
            steps.erase(steps.begin());
    }
    if (run.ending != judge::Ending::exited) {
        const bool proven = run.ending == judge::Ending::deadlock;
        steps.push_back({.time = run.duration,
                         .text = proven ? "deadlock: every thread waits, and nothing can wake one"
                                        : "the timeout ended the run"});
    }
    Lines lines;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        if (steps.size() > steps_shown && i == steps_shown / 2) {
            lines.push_back(fmt::format("({} more in report.json)", steps.size() - steps_shown));
            i = steps.size() - steps_shown / 2;
        }
        const Happening& step = steps[i];
        lines.push_back(fmt::format("{:<8} {}{}{}", '+' + duration_text(step.time - origin),
                                    who(run, step), step.text,
                                    step.count > 1 ? fmt::format(" ({} times)", step.count) : ""));
    }
    return lines;
}

std::optional<Duration> when_main_noticed(const Observation& run, Duration fault_time) {
    std::optional<Duration> noticed;
    for (const Happening& step : run.timeline) {
        const bool unaware = step.kind == Kind::process_end && run.exit == sys::Exit{};
        if (!noticed && step.time >= fault_time && step.thread == "1:1" && !unaware)
            noticed = step.time;
    }
    return noticed;
}

// Who ended first, who ended it, and how long the main thread took to notice.
Lines order(const Observation& run) {
    const auto fault = first_fault(run);
    const bool has_fault = fault != run.timeline.end();
    const auto first = std::find_if(
        has_fault ? fault : run.timeline.begin(), run.timeline.end(), [&](const Happening& it) {
            const bool ends = it.kind == Kind::thread_end ||
                              (it.kind == Kind::process_end && it.text != "exit 0");
            return ends && matters(run, it);
        });
    Lines lines;
    if (first != run.timeline.end() && first->thread != "1:1") {
        const bool is_thread = first->kind == Kind::thread_end;
        const std::string name = is_thread ? first->thread : judge::process_of(first->thread);
        const auto raised = std::ranges::find_if(run.exceptions, [&](const auto& it) {
            return (is_thread ? it.thread : judge::process_of(it.thread)) == name;
        });
        std::string how = is_thread ? "by itself" : first->text;
        if (raised != run.exceptions.end()) how += ", after an uncaught " + raised->exception.type;
        lines.push_back(
            fmt::format("{} {} ended first, {}", is_thread ? "thread" : "process", name, how));
    }
    // Where nothing ended, the runtime may have handed the error to the main thread, unseen.
    if (!lines.empty() && !run.injections.empty() && run.injections.front().thread != "1:1") {
        const Duration hit = run.injections.front().time;
        const auto noticed = when_main_noticed(run, hit);
        if (noticed)
            lines.push_back("the main thread noticed after " + duration_text(*noticed - hit));
        const bool harmless = run.exit == sys::Exit{} && (!run.check || run.check->passed);
        if (!noticed && !harmless) lines.emplace_back("the main thread gave no sign of noticing");
    }
    return lines;
}

Lines waiting(const Observation& run) {
    Lines lines;
    if (!run.activity.repeating.empty())
        lines.push_back("in the last second, " + run.activity.repeating);
    // Pools have many threads that wait alike.
    std::vector<std::pair<const judge::BlockedThread*, Lines>> groups;
    for (const judge::BlockedThread& thread : run.blocked) {
        auto group = std::ranges::find_if(groups, [&](const auto& it) {
            return it.first->waits_for == thread.waits_for &&
                   it.first->stack.frames == thread.stack.frames;
        });
        if (group == groups.end()) group = groups.insert(group, {&thread, {}});
        group->second.push_back(thread.thread);
    }
    for (std::size_t i = 0; i < std::min(groups.size(), threads_shown); ++i) {
        const judge::BlockedThread& thread = *groups[i].first;
        const std::size_t others = groups[i].second.size() - 1;
        std::string line = "thread " + thread.thread;
        if (others > 0) line += fmt::format(" and {} more", others);
        line += thread.syscall.empty() ? ": running" : ": in " + thread.syscall;
        if (!thread.waits_for.empty()) line += ", for " + thread.waits_for;
        lines.push_back(line);
        if (const std::string place = place_in_code(thread.stack); !place.empty())
            lines.push_back("  at " + place);
    }
    if (groups.size() > threads_shown) lines.emplace_back("and more threads, in report.json");
    return lines;
}

bool is_part_of_a_trace(const Observation& run, const std::string& line) {
    constexpr std::array openings{" ",
                                  "\t",
                                  "Traceback (",
                                  "During handling of",
                                  "The above exception",
                                  "Exception in thread",
                                  "Process ",
                                  "stack backtrace:",
                                  "note: ",
                                  "goroutine ",
                                  "Node.js v"};
    if (run.exceptions.empty()) return false;
    if (line == "}" || (run.exceptions.back().exception.language == "Go" && line.ends_with(')')))
        return true;
    return std::ranges::any_of(openings, [&](const char* it) { return line.starts_with(it); }) ||
           std::ranges::any_of(run.exceptions, [&](const auto& it) {
               return line.find(it.exception.type) != std::string::npos ||
                      line == it.exception.message;
           });
}

// What the fault made the program say, and what it says anyway.
Lines output(const Finished& finished) {
    const Observation& run = finished.run;
    const auto fault = first_fault(run);
    if (finished.baseline == nullptr || fault == run.timeline.end()) return {};
    std::set<std::string> usual;
    for (const auto& line : finished.baseline->error_lines)
        usual.insert(judge::line_shape(line.text));
    Lines fresh;
    Lines old;
    for (const judge::ErrorLine& line : run.error_lines) {
        if (is_part_of_a_trace(run, line.text)) continue;
        if (usual.contains(judge::line_shape(line.text))) {
            old.push_back("also without faults, so not the cause: " + line.text);
        } else if (line.time >= fault->time) {
            fresh.push_back(
                fmt::format("new, {} after the fault, so an effect and not the cause: {}",
                            duration_text(line.time - fault->time), line.text));
        }
    }
    if (fresh.size() > output_shown) {
        const std::size_t more = fresh.size() - output_shown;
        fresh.resize(output_shown);
        fresh.push_back(fmt::format("and {} more new lines, in stderr.txt", more));
    }
    // The last ones are those that a reader sees next to the failure.
    fresh.insert(fresh.end(), old.end() - std::min(std::ssize(old), 2L), old.end());
    return fresh;
}

Lines healthy_run(const Finished& finished) {
    if (finished.baseline == nullptr) return {};
    const Observation& run = *finished.baseline;
    if (!run.error.empty()) return {"without faults, the run could not be made: " + run.error};
    if (!judge::survived(finished.scenario, run)) {
        const Outcome outcome = judge::findings_of(finished.scenario, run, nullptr).front();
        const bool says = run.check && !run.check->passed && !run.check->said.empty();
        return {fmt::format("without faults: {}{}{}", outcome_name(outcome),
                            run.exit ? ", " + run.exit->describe() : "",
                            says ? ", " + run.check->said : "")};
    }
    if (finished.run.ending == judge::Ending::exited) return {};
    return {"without faults it ends in " + duration_text(run.duration)};
}

Lines lines_of(const std::vector<std::string>& texts) {
    Lines lines;
    for (const std::string& text : texts) {
        for (const std::string_view line : sys::split(text, '\n')) lines.emplace_back(line);
    }
    return lines;
}

}  // namespace

std::string headline(const Finished& finished) {
    const judge::Judgement& judgement = finished.judgement;
    const auto outcome = judgement.outcome();
    if (!outcome) return judgement.reason.substr(0, judgement.reason.find('\n'));
    return fmt::format("{}{}{}", outcome_name(*outcome), judgement.reason.empty() ? "" : ", ",
                       judgement.reason);
}

bool is_worth_telling(const Finished& finished) {
    if (finished.judgement.verdict != judge::Verdict::pass) return true;
    const Outcome outcome = *finished.judgement.outcome();
    return outcome == Outcome::survived ? !casualties(finished.run).empty()
                                        : outcome != Outcome::clean_failure;
}

std::vector<Section> story(const Finished& finished) {
    const Observation& run = finished.run;
    std::vector<Section> sections;
    if (!run.error.empty()) {
        Lines details = lines_of({run.error});
        details.erase(details.begin());
        sections = {{"output", details}};
    } else {
        sections = {{"fault", faults(finished)},
                    {"unfired", unfired(finished)},
                    {"then", sequel(run)},
                    {"order", order(run)},
                    {"threads", waiting(run)},
                    {"stderr", output(finished)},
                    {"healthy", healthy_run(finished)},
                    {"harm", harm(finished)},
                    {"ignore?", can_it_be_ignored(finished)},
                    {"advice", advice(finished)}};
    }
    sections.push_back({"note", lines_of(run.notes)});
    if (run.kept) sections.push_back({"kept", {run.directory}});
    std::erase_if(sections, [](const Section& section) { return section.lines.empty(); });
    return sections;
}

}  // namespace faultrun::report
