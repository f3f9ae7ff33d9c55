#include "story/story.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "story/advice.hpp"
#include "story/evidence.hpp"
#include "story/harm.hpp"
#include "story/notes.hpp"
#include "story/stderr.hpp"
#include "story/timeline.hpp"
#include "story/unfired.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t threads_shown = 12;
constexpr std::size_t faults_shown = 8;

// The frame that matters, and the one that called it.
std::string place_in_code(const model::Stack& stack) {
    const model::Frame* frame = model::leading_frame(stack);
    if (frame == nullptr) return "";
    std::string text = model::describe(*frame);
    const auto* end = stack.frames.data() + stack.frames.size();
    const auto* caller = std::find_if(frame + 1, end, [](const auto& it) { return !it.runtime; });
    if (caller != end && !caller->function.empty()) text += ", from " + model::describe(*caller);
    return text;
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

// Whether the fault's count is that of one kind of call on one target, as "write 3 of log" says.
bool counts_one_place(const model::Fault& fault, const model::FaultRecord& record,
                      const model::Injection& injection) {
    const model::Selector& selector = fault.selector;
    if (fault.timing.after || !selector.process.empty() || !selector.program.empty() ||
        !selector.thread.empty() || !selector.stack.empty())
        return false;
    if (injection.nth == 1) return true;
    if (selector.families.size() + selector.syscalls.size() > 1) return false;
    const auto hit = std::ranges::find(record.hits, injection.nth, &model::Hit::nth);
    if (hit != record.hits.end() && !hit->path.empty()) return hit->nth_on_path == injection.nth;
    return injection.place.empty() || selector.streams.size() + selector.descriptors.size() == 1;
}

// "at write 3 of log", "first met by write of log"
std::string landing(const JudgedRun& finished, const model::Injection& injection) {
    const Observation& run = finished.run;
    const std::string of_place = injection.place.empty() ? "" : " of " + injection.place;
    if (injection.nth == 0) {
        const auto first =
            std::ranges::find(run.injections, injection.fault, &model::Injection::fault);
        return (&*first == &injection ? "first met by " : "met by ") + injection.syscall + of_place;
    }
    if (counts_one_place(finished.scenario.faults[injection.fault], run.faults[injection.fault],
                         injection))
        return fmt::format("at {} {}{}", injection.syscall, injection.nth, of_place);
    return fmt::format("at {}{} (matching call {})", injection.syscall, of_place, injection.nth);
}

void tell_fault(const JudgedRun& finished, std::size_t index, Lines& lines) {
    const model::Fault& fault = finished.scenario.faults[index];
    const model::FaultRecord& record = finished.run.faults[index];
    const model::Injection* first = telling_injection(finished.run, index);
    const bool was_met = first != nullptr;
    const std::string name = effect_name(fault.effect);
    std::string line = was_met && !record.began && !first->result.starts_with(name)
                           ? fmt::format("{} ({})", name, first->result)
                       : was_met && !record.began ? first->result
                                                  : name;
    if (record.began)
        line += " on " + (record.began_on == "." ? "the run directory" : record.began_on) + ',';
    if (!was_met) {
        return lines.push_back(line + (record.began ? " which no call was seen to meet"
                                                    : ", at a call that is not recorded"));
    }

    line += ' ' + landing(finished, *first);
    if (record.fired > 1 && !record.began)
        line += fmt::format(", and at {} more", record.fired - 1);
    lines.push_back(line);
    const std::string place = place_in_code(first->stack);
    lines.push_back(fmt::format("in thread {}{}{}", thread_text(finished.run, first->thread),
                                place.empty() ? "" : ", ", place));
}

Lines faults(const JudgedRun& finished) {
    Lines lines;
    std::size_t fired = 0;
    for (std::size_t i = 0; i < finished.run.faults.size(); ++i) {
        if (finished.run.faults[i].took_effect() && ++fired <= faults_shown)
            tell_fault(finished, i, lines);
    }
    if (fired > faults_shown)
        lines.push_back(fmt::format("and {} more faults", fired - faults_shown));
    return lines;
}

Lines waiting(const Observation& run) {
    Lines lines;
    if (!run.activity.repeating.empty())
        lines.push_back("in the last second, " + run.activity.repeating);
    // Pools have many threads that wait alike.
    std::vector<std::pair<const model::BlockedThread*, Lines>> groups;
    for (const model::BlockedThread& thread : run.blocked) {
        auto group = std::ranges::find_if(groups, [&](const auto& it) {
            return it.first->syscall == thread.syscall && it.first->waits_for == thread.waits_for &&
                   it.first->stack.frames == thread.stack.frames;
        });
        if (group == groups.end()) group = groups.insert(group, {&thread, {}});
        group->second.push_back(thread.thread);
    }
    for (std::size_t i = 0; i < std::min(groups.size(), threads_shown); ++i) {
        const model::BlockedThread& thread = *groups[i].first;
        const std::size_t others = groups[i].second.size() - 1;
        std::string line = "thread " + thread.thread;
        if (others > 0) line += fmt::format(" and {} more", others);
        line += !thread.syscall.empty()    ? ": in " + thread.syscall
                : thread.waits_for.empty() ? ": running"
                                           : ": waiting";
        if (!thread.waits_for.empty()) line += ", for " + thread.waits_for;
        lines.push_back(line);
        if (const std::string place = place_in_code(thread.stack); !place.empty())
            lines.push_back("  at " + place);
    }
    if (groups.size() > threads_shown) lines.emplace_back("and more threads, in report.json");
    return lines;
}

Lines healthy_run(const JudgedRun& finished) {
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
    if (finished.run.ending == model::Ending::exited) return {};
    return {"without faults it ends in " + duration_text(run.duration)};
}

bool is_bad(Outcome outcome) {
    return outcome != Outcome::survived && outcome != Outcome::clean_failure;
}

Lines lines_of(const std::vector<std::string>& texts) {
    Lines lines;
    for (const std::string& text : texts) {
        for (const std::string_view line : sys::split(text, '\n')) lines.emplace_back(line);
    }
    return lines;
}

}  // namespace

std::string headline(const JudgedRun& finished) {
    const judge::Judgement& judgement = finished.judgement;
    const auto outcome = judgement.outcome();
    if (!outcome) return judgement.reason.substr(0, judgement.reason.find('\n'));
    const std::string name(outcome_name(*outcome));
    if (judgement.verdict != judge::Verdict::pass) return name + ", " + judgement.reason;
    return is_bad(*outcome) ? name + ", as expected" : name;
}

bool is_worth_telling(const JudgedRun& finished) {
    if (finished.judgement.verdict != judge::Verdict::pass) return true;
    const Outcome outcome = *finished.judgement.outcome();
    return outcome == Outcome::survived ? !casualties(finished.run).empty() : is_bad(outcome);
}

std::vector<Section> story(const JudgedRun& finished) {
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
                    {"stderr", complaints(finished)},
                    {"healthy", healthy_run(finished)},
                    {"harm", harm(finished)},
                    {"ignore?", can_it_be_ignored(finished)},
                    {"advice", advice(finished)}};
    }
    sections.push_back({"note", lines_of(notes_of(finished))});
    if (run.kept) sections.push_back({"kept", {run.directory}});
    std::erase_if(sections, [](const Section& section) { return section.lines.empty(); });
    return sections;
}

}  // namespace faultrun::story
