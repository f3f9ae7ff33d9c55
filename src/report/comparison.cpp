#include "report/comparison.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "story/comparison.hpp"
#include "sys/hash.hpp"

namespace faultrun::report {

namespace {

std::vector<story::Landing> landings_of(const Run& run) {
    std::vector<story::Landing> landings;
    std::vector<InjectionEntry> injections = run.injections;
    if (run.recovery) std::ranges::copy(run.recovery->injections, std::back_inserter(injections));
    for (const InjectionEntry& it : injections) {
        const model::Frame* frame = model::leading_frame(it.stack);
        landings.push_back(
            {it.result, it.syscall, it.place, frame != nullptr ? describe(*frame) : ""});
    }
    return landings;
}

story::RunEnd end_of(const Run& run) {
    const RecoveryEntry* recovery = run.failed_recovery();
    const Exit exit = (recovery != nullptr ? recovery->exit : run.exit).value_or(Exit{});
    const auto& exceptions = recovery != nullptr ? recovery->exceptions : run.exceptions;
    const ExceptionEntry last = exceptions.empty() ? ExceptionEntry{} : exceptions.back();
    return {run.outcome, exit.code, exit.signal, last.type, last.location};
}

// A fix moves lines, so where the faults landed is not compared.
bool is_fixed(const Run& recorded, const Run& replayed) {
    const auto is_harmless = [](const Run& run) {
        return std::ranges::any_of(
            std::array{Outcome::survived, Outcome::recovered, Outcome::clean_failure},
            [&](Outcome it) { return run.outcome == outcome_name(it); });
    };
    const auto has_fired = [](const FaultEntry& it) { return it.fired > 0 && !it.untouched; };
    return !is_harmless(recorded) && is_harmless(replayed) && !replayed.faults.empty() &&
           replayed.unimitated.empty() && std::ranges::all_of(replayed.faults, has_fired);
}

}  // namespace

std::vector<std::string> changed_inputs(const Run& recorded, const std::filesystem::path& folder) {
    std::vector<std::string> changes;
    for (const auto& [path, hash, carried] : recorded.inputs.files) {
        std::error_code error;
        if (!std::filesystem::exists(folder / path, error)) {
            changes.push_back(path + (carried ? " is missing from the report's folder"
                                              : " was not carried, and is not where it was"));
        } else if (hash.empty()) {
            continue;
        } else if (!std::filesystem::is_regular_file(folder / path, error)) {
            changes.push_back(path + " is no longer a file");
        } else if (const auto now = sys::hash_file(folder / path); now != hash) {
            changes.push_back(path + (now ? " has changed since the run was recorded"
                                          : " cannot be read by this user"));
        }
    }
    return changes;
}

std::string changed_program(const Run& recorded, const Run& replayed) {
    const Inputs::Program& before = recorded.inputs.program;
    const Inputs::Program& now = replayed.inputs.program;
    if (before.hash.empty() || now.hash.empty() || before.hash == now.hash) return "";
    return "the program " + now.name + " has changed since the run was recorded";
}

Difference first_difference(const Run& recorded, const Run& replayed) {
    if (!replayed.error.empty()) return {false, "the run could not be made"};
    if (is_fixed(recorded, replayed))
        return {.text = story::seems_fixed(recorded.outcome, replayed.outcome), .fixed = true};
    const auto before = landings_of(recorded);
    const auto now = landings_of(replayed);
    const auto [left, right] = std::ranges::mismatch(before, now);
    // Once the first has landed, how many follow is up to the program's handling of it.
    if (before.empty() != now.empty() || (left != before.end() && right != now.end()))
        return {true, story::divergence(before, now, left - before.begin())};
    return {false, different_end(before.size(), end_of(recorded), now.size(), end_of(replayed))};
}

}  // namespace faultrun::report
