#include "story/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "model/scenario.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using judge::TrialState;

constexpr std::size_t examples_shown = 5;

std::string site_action(const CallSite& site) {
    if (site.family == sys::Family::none) return "the whole run";
    const std::string target = site.stream >= 0       ? std::string(stream_names.at(site.stream))
                               : !site.target.empty() ? site.target
                               : !site.local.empty()  ? "local " + site.local
                               : site.kind == CallSite::Kind::pipe   ? "pipe"
                               : site.kind == CallSite::Kind::socket ? "socket"
                                                                     : "";
    return fmt::format("{}{}{}", sys::family_name(site.family), target.empty() ? "" : " ", target);
}

// "write out.txt"; or, where the target says little, "wait (pool.py:81)".
std::string brief_site_text(const CallSite& site) {
    const Frame* frame = leading_frame(site.stack);
    if (site.stream >= 0 || !site.target.empty() || frame == nullptr || frame->line == 0)
        return site_action(site);
    return fmt::format("{} ({}:{})", site_action(site), sys::base_name(frame->file), frame->line);
}

std::string site_text(const CallSite& site) {
    std::string text = site_action(site);
    if (const Frame* frame = leading_frame(site.stack)) text += ", at " + describe(*frame);
    if (!site.main_thread) text += ", in a thread";
    if (site.process != "1") text += fmt::format(", in {} {}", site.program, site.process);
    return text;
}

std::string coverage_line(std::string_view label, const std::string& text) {
    return fmt::format("  {:<9} {}\n", label, sys::printable(text));
}

std::string trial_examples(const std::vector<TrialEntry>& trials, TrialState state,
                           bool was_rerun = false) {
    std::vector<std::string> all;
    for (const TrialEntry& trial : trials) {
        if (trial.state != state || trial.was_rerun != was_rerun) continue;
        const std::string text = trial.faults.empty()
                                     ? trial.fault + " at " + trial.place
                                     : fmt::to_string(fmt::join(trial.faults, "; "));
        if (!sys::contains(all, text)) all.push_back(text);
        if (all.size() > examples_shown) break;
    }
    if (all.size() > examples_shown) all.back() = "and more, in summary.json";
    std::string text;
    for (const std::string& example : all) text += coverage_line("", "  " + example);
    return text;
}

// The slowest first.
std::string long_waits(std::vector<TrialEntry> trials) {
    std::erase_if(trials, [](const TrialEntry& it) { return !it.ended_after; });
    if (trials.empty()) return "";
    std::ranges::stable_sort(trials, std::greater{}, &TrialEntry::ended_after);
    std::string text = coverage_line(
        "waited", fmt::format("{} seemed to hang, and came to an end:", trials.size()));
    for (std::size_t i = 0; i < std::min(trials.size(), examples_shown); ++i) {
        const TrialEntry& trial = trials[i];
        text += coverage_line(
            "", fmt::format("  {} at {}: {} after {}", trial.fault, trial.place, trial.name(),
                            long_duration_text(trial.ended_after.value_or(Duration{}))));
    }
    return trials.size() > examples_shown ? text + coverage_line("", "  and more, in summary.json")
                                          : text;
}

std::string fault_lines(const Scenario& scenario) {
    std::string text;
    for (const Fault& fault : scenario.faults) text += "  " + sys::printable(fault.text) + '\n';
    return text;
}

}  // namespace

std::string coverage_text(const SweepAccount& sweep, bool interrupted) {
    std::map<TrialState, std::size_t> states;
    std::map<std::string_view, std::size_t> outcomes;
    std::size_t slow = 0;
    std::size_t unrepeated = 0;
    for (const TrialEntry& trial : sweep.trials) {
        ++states[trial.state];
        if (trial.state == TrialState::unconfirmed && trial.was_rerun) ++unrepeated;
        if (trial.state == TrialState::judged || trial.state == TrialState::error)
            ++(trial.state == TrialState::judged && trial.outcome == Outcome::timeout
                   ? slow
                   : outcomes[trial.name()]);
    }
    std::string tried = fmt::format(
        "{} of {} at {}", sweep.trials.size() - states[TrialState::untested],
        sys::counted(sweep.trials.size(), "fault"), sys::counted(sweep.places, "place"));
    const char* separator = ": ";
    for (const auto& [name, count] : outcomes)
        tried += fmt::format("{}{} {}", std::exchange(separator, ", "), count, name);

    std::string text = coverage_line("tried", tried);
    const auto add = [&](std::string_view label, std::size_t count, const std::string& what) {
        if (count > 0) text += coverage_line(label, std::to_string(count) + what);
    };
    add("unsure", unrepeated, " failed once, and not when run again:");
    text += trial_examples(sweep.trials, TrialState::unconfirmed, true);
    add("seen", states[TrialState::unconfirmed] - unrepeated,
        " failed, and the search was interrupted before it could confirm that:");
    text += trial_examples(sweep.trials, TrialState::unconfirmed);
    text += long_waits(sweep.trials);
    add("slow", slow, " ran out of time, and may only need more");
    add("missed", states[TrialState::not_reached], " never fired: the call did not come again");
    add("not tried", states[TrialState::untested],
        fmt::format(", since {}; the next would be:",
                    interrupted ? "it was interrupted" : "the budget ran out"));
    text += trial_examples(sweep.trials, TrialState::untested);
    if (sweep.left_alone > 0) {
        text += coverage_line("not tried",
                              sys::counted(sweep.left_alone, "place") +
                                  " of a runtime or a driver script (--everything adds them)");
    }
    for (const std::string& note : sweep.notes) text += coverage_line("note", note);
    return text;
}

std::vector<std::string> trigger_lines(const std::vector<TrialEntry>& trials,
                                       const std::string& bug) {
    std::vector<std::pair<std::string, std::vector<std::string>>> places;
    for (const TrialEntry& trial : trials) {
        if (trial.bug != bug) continue;
        auto place =
            std::ranges::find_if(places, [&](const auto& it) { return it.first == trial.place; });
        if (place == places.end()) place = places.insert(place, {trial.place, {}});
        const std::string fault =
            trial.after.empty() ? trial.fault : trial.after + " then " + trial.fault;
        if (!sys::contains(place->second, fault)) place->second.push_back(fault);
    }
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < std::min(places.size(), examples_shown); ++i)
        lines.push_back(
            fmt::format("{} at {}", fmt::join(places[i].second, ", "), places[i].first));
    if (places.size() > lines.size())
        lines.push_back("and at " + sys::counted(places.size() - lines.size(), "more place"));
    return lines;
}

std::string named_crash_text(const std::string& type, const std::string& location,
                             const std::string& test, const std::string& folder) {
    return fmt::format("{}{}{}{}, in {}", type, location.empty() ? "" : " at ",
                       sys::base_name(location), test.empty() ? "" : " (" + test + ')', folder);
}

std::string unmatched_known_text(const std::vector<std::string>& entries, bool is_whole,
                                 bool were_dropped) {
    if (entries.empty()) return "";
    std::string text = !is_whole ? "Known, and not seen in the part that was tried:\n"
                       : were_dropped
                           ? "No longer found, and removed from the list:\n"
                           : "Known, and no longer found (--update-known removes them):\n";
    for (const std::string& entry : entries) text += "  " + sys::printable(entry) + '\n';
    return text;
}

std::string nothing_matched_text(const std::string& program) {
    return program + ": --only matches none of the faults that explore would try";
}

std::string failed_baseline_text(const judge::TrialRun& run, std::string_view errors,
                                 bool is_bare_command) {
    const auto& exit = run.seen.program().exit;
    std::string text =
        fmt::format("{} does not survive without faults ({}), so no fault was tried.\n",
                    sys::printable(run.scenario.name), exit ? exit->describe() : "it did not end");
    errors = sys::trim(errors);
    if (!errors.empty())
        text +=
            "Its last line on stderr: " + sys::printable(errors.substr(errors.rfind('\n') + 1)) +
            '\n';
    return text + (is_bare_command ? "It runs in an empty folder: name what it needs with --file.\n"
                                   : "If that status means success, list it under `success`.\n");
}

std::string reproduction_text(const judge::TrialRun& run, bool log_has_frames, Mismatch mismatch) {
    if (mismatch != Mismatch::none) {
        return fmt::format("No fault gave the log's failure. The nearest gives {}:\n{}",
                           mismatch == Mismatch::error  ? "an error like it"
                           : mismatch == Mismatch::call ? "its error, but from another call"
                           : mismatch == Mismatch::place
                               ? "its error, but not from the same place"
                               : "its error, but not what followed it in the log",
                           fault_lines(run.scenario));
    }
    if (!run.scenario.faults.empty()) {
        return fmt::format("This gives the log's error, {}, and the outcome is {}:\n{}",
                           log_has_frames ? "from the same place" : "in the same words",
                           outcome_name(*run.judgement.outcome()), fault_lines(run.scenario));
    }
    const std::string text = "The log's message appears with no fault at all";
    if (!run.is(Outcome::survived)) {
        return fmt::format("{}, and the results are not whole: the outcome is {}.\n", text,
                           outcome_name(*run.judgement.outcome()));
    }
    return text + (run.seen.check ? ", and the results are whole: the check passes.\n"
                                  : ". The program claims success; add a `check` to learn whether "
                                    "the results are whole.\n");
}

std::string shrunk_text(const Scenario& smallest) {
    return fmt::format("{} the failure:\n{}",
                       smallest.faults.size() == 1 ? "This keeps" : "These keep",
                       fault_lines(smallest));
}

std::string PlaceNames::name(const CallSite& site) {
    const std::string text = site_text(site);
    std::vector<std::uint64_t>& stacks = stacks_[text];
    const auto position = std::ranges::find(stacks, site.code) - stacks.begin();
    if (position == std::ssize(stacks)) stacks.push_back(site.code);
    return position == 0 ? text : fmt::format("{} ({})", text, position + 1);
}

Caption finding_caption(const std::string& earlier, const std::string& fault, const CallSite& site,
                        const std::string& test) {
    const std::string faults = earlier.empty() ? fault : earlier + ", then " + fault;
    const std::string in_test = test.empty() ? "" : " in " + test;
    if (site.family == sys::Family::none)
        return {", " + faults + in_test, "Found by explore: " + faults + in_test + '.'};
    return {fmt::format(", {} at {}{}", faults, brief_site_text(site), in_test),
            fmt::format("Found by explore: {} at {}{}.", faults, site_text(site), in_test)};
}

Caption reproduction_caption(const std::string& fault, const CallSite& site) {
    return {fmt::format(", {} at {}", fault, brief_site_text(site)),
            fmt::format("Gives the error in the log: {} at {}.", fault, site_text(site))};
}

std::string original_note(const std::string& path) {
    return fmt::format(
        "the program changes your own {}, and not a copy: such calls get no fault, which could "
        "damage it (--everything adds them)",
        path);
}

std::string unmade_run_note(const std::string& error) {
    return "a run could not be made: " + error;
}

}  // namespace faultrun::story
