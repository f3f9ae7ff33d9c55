#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "report/merge/parts.hpp"
#include "report/merge/state_shares.hpp"
#include "sys/lookup.hpp"

namespace faultrun::report {

namespace {

// It is the same in each part that found the same: the program, and the id of its failure
// or the outcome and error of its run without faults.
using FindingKey = std::tuple<std::string, std::string, std::string, std::string>;

struct Entry {
    const Part* part;
    const Run* run;
    std::optional<FindingKey> finding;  ///< Only the runs of explore have one.
};

std::optional<FindingKey> finding_of(const Summary& summary, const Run& run) {
    if (!summary.explore || !summary.explore->grid) return std::nullopt;
    const auto grid = summary.grid();
    if (const auto cell = std::ranges::find(grid, run.report, &Cell::report); cell != grid.end())
        return FindingKey{cell->program, run.finding.id.empty() ? run.signature : run.finding.id,
                          "", ""};
    // Each part reports a program that does not survive without faults.
    const auto& unhealthy = summary.explore->unhealthy;
    if (unhealthy ? std::ranges::count(*unhealthy, run.report) == 0 : !run.faults.empty())
        return std::nullopt;
    return FindingKey{run.name, "", run.outcome, run.outcome.empty() ? run.cause() : ""};
}

// Runs are dealt out in turn, so taking one from each part in turn restores their order.
std::vector<Entry> in_order(const std::vector<Part>& parts) {
    std::map<std::string, std::size_t> works;
    std::multimap<std::tuple<std::size_t, std::size_t, std::size_t>, Entry> sorted;
    for (const Part& part : parts) {
        const Partition first = part.partitions().empty() ? Partition{} : part.partitions().front();
        const std::size_t work = works.emplace(first.work, works.size()).first->second;
        std::size_t turn = 0;
        for (const Run& run : part.summary.runs)
            sorted.insert(
                {{work, turn++, first.index}, {&part, &run, finding_of(part.summary, run)}});
    }
    std::vector<Entry> entries;
    entries.reserve(sorted.size());
    for (auto& entry : sorted) entries.push_back(std::move(entry.second));
    return entries;
}

// explore prefers the fewest faults, and then the earliest call.
std::pair<std::size_t, std::uint64_t> complexity(const Run& run) {
    return {run.faults.size(), run.faults.empty() ? 0 : run.faults.back().timing.nth.value_or(1)};
}

Run with_all_triggers(const Entry& chosen, const std::vector<Entry>& entries) {
    Run run = *chosen.run;
    if (run.finding.id.empty()) return run;
    for (const Entry& other : entries) {
        if (other.finding != chosen.finding) continue;
        for (const std::string& trigger : other.run->finding.triggers) {
            if (!sys::contains(run.finding.triggers, trigger))
                run.finding.triggers.push_back(trigger);
        }
    }
    return run;
}

// The new folder of each run, by its part and its old folder.
using NewFolders = std::map<std::pair<const Part*, std::string>, std::string>;

Exploration joined_exploration(const std::vector<Part>& parts, NewFolders& folders) {
    Exploration joined{.grid = std::vector<Cell>{}, .unhealthy = Texts{}, .inconclusive = Texts{}};
    // Parts share places, so their own counts of them do not add up.
    std::set<std::tuple<std::string, std::string, std::string>> places;
    for (const Part& part : parts) {
        if (!part.summary.explore) continue;
        joined.points += part.summary.explore->points;
        joined.runs += part.summary.explore->runs;
        joined.untested += part.summary.explore->untested;
        for (Cell cell : part.summary.grid()) {
            places.emplace(cell.program, cell.after, cell.place);
            cell.report = folders[{&part, cell.report}];
            joined.grid->push_back(std::move(cell));
        }
        // One machine's trials do not make up for another's that were never made.
        for (const std::string& doubt : part.summary.doubts())
            joined.inconclusive->push_back(fmt::format("{} (in {})", doubt, part.folder.native()));
    }
    joined.places = places.size();
    return joined;
}

}  // namespace

Merged merge(const std::vector<Part>& given, const std::vector<Gap>& missing,
             const Import& import) {
    const std::vector<Part> parts = with_shares_joined(given);
    const std::vector<Entry> entries = in_order(parts);
    std::map<FindingKey, const Entry*> simplest;
    for (const Entry& entry : entries) {
        if (!entry.finding) continue;
        const Entry*& best = simplest.emplace(*entry.finding, &entry).first->second;
        if (complexity(*entry.run) < complexity(*best->run)) best = &entry;
    }

    Summary summary{.parts = std::vector<Partition>{}, .missing = missing, .merged = true};
    auto worst = missing.empty() ? judge::Verdict::pass : judge::Verdict::inconclusive;
    std::map<const Entry*, std::string> kept;
    NewFolders folders;
    for (const Entry& entry : entries) {
        const Run& run = *entry.run;
        worst = std::max(worst, entry.finding && !run.finding.known
                                    ? verdict_in_exploration(run.verdict, !run.faults.empty())
                                    : run.verdict);
        const Entry* chosen = entry.finding ? simplest.at(*entry.finding) : &entry;
        if (!kept.contains(chosen)) {
            kept[chosen] =
                summary.runs
                    .emplace_back(import(with_all_triggers(*chosen, entries), chosen->part->folder))
                    .report;
        }
        folders[{entry.part, run.report}] = kept[chosen];
    }
    for (const Part& part : parts) {
        summary.unfinished += part.summary.unfinished;
        std::ranges::copy(part.partitions(), std::back_inserter(*summary.parts));
    }
    if (std::ranges::any_of(parts, [](const Part& it) { return it.summary.explore.has_value(); })) {
        Exploration& explore = summary.explore.emplace(joined_exploration(parts, folders));
        // Beside the runs of scenarios, these could no longer be told by their lack of faults.
        for (const auto& [finding, entry] : simplest) {
            if (entry->run->faults.empty()) explore.unhealthy->push_back(kept.at(entry));
        }
        explore.inconclusive = summary.doubts();
        worst =
            exploration_verdict(worst, summary.has_unmade_trial(), !explore.inconclusive->empty());
    }
    return {std::move(summary), worst};
}

}  // namespace faultrun::report
