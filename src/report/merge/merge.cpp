#include "report/merge/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "report/explore_doubts.hpp"
#include "report/formats/digest.hpp"

namespace faultrun::report {

namespace {

using judge::Verdict;

struct Entry {
    const Part* part;
    const Json* run;
    /// For a run of explore: the same in each part that found the same.
    std::string finding;
};

const Json& grid_of(const Part& part) {
    static const Json none = Json::array();
    const Json::json_pointer grid("/explore/grid");
    return part.summary.contains(grid) ? part.summary.at(grid) : none;
}

std::string finding_of(const Part& part, const Json& run) {
    const Json& grid = grid_of(part);
    const auto cell = std::ranges::find_if(
        grid, [&](const Json& it) { return field(it, "report") == field(run, "report"); });
    if (cell != grid.end()) return field(*cell, "program") + '\n' + field(run, "signature");
    // Each part reports a program that does not survive without faults.
    const Json::json_pointer unhealthy("/explore/unhealthy");
    const bool is_unhealthy =
        part.summary.contains(unhealthy)
            ? std::ranges::count(part.summary.at(unhealthy), run.at("report")) > 0
            : part.summary.contains(Json::json_pointer("/explore/grid")) &&
                  run.at("faults").empty();
    if (!is_unhealthy) return "";
    return field(run, "name") + "\n\n" + field(run, "headline");
}

// Runs are dealt out in turn, so taking one from each part in turn restores their order.
std::vector<Entry> in_order(const std::vector<Part>& parts) {
    std::map<std::string, std::size_t> works;
    std::multimap<std::tuple<std::size_t, std::size_t, std::size_t>, Entry> sorted;
    for (const Part& part : parts) {
        const Share share = part.shares.empty() ? Share{} : part.shares.front();
        const std::size_t work = works.emplace(share.work, works.size()).first->second;
        std::size_t turn = 0;
        for (const Json& run : part.summary.at("runs"))
            sorted.insert({{work, turn++, share.index}, {&part, &run, finding_of(part, run)}});
    }
    std::vector<Entry> entries;
    entries.reserve(sorted.size());
    for (auto& entry : sorted) entries.push_back(std::move(entry.second));
    return entries;
}

// As explore chooses: the fewest faults, and then the earliest call.
std::pair<std::size_t, std::uint64_t> complexity(const Json& run) {
    const Json& faults = run.at("faults");
    if (faults.empty()) return {};
    const std::string text = field(faults.back(), "text");
    const std::size_t at = text.rfind(" nth=");
    return {faults.size(), at == std::string::npos ? 1 : std::strtoull(&text[at + 5], nullptr, 10)};
}

// explore's own status does not go by its runs' expectations.
Verdict weight_of(const Entry& entry) {
    const Verdict verdict = verdict_of(*entry.run).value();
    if (entry.finding.empty() || verdict == Verdict::error) return verdict;
    return entry.run->at("faults").empty() ? Verdict::inconclusive : Verdict::fail;
}

// The new folder of each run, by its part and its old folder.
using Homes = std::map<std::pair<const Part*, std::string>, std::string>;

Json joined_exploration(const std::vector<Part>& parts, const Homes& homes) {
    Json joined;
    std::set<std::tuple<std::string, std::string, std::string>> places;
    for (const Part& part : parts) {
        if (!part.summary.contains("explore")) continue;
        if (joined.is_null()) {
            joined = {{"points", 0},
                      {"runs", 0},
                      {"untested", 0},
                      {"places", 0},
                      {"grid", Json::array()}};
        }
        for (const char* count : {"points", "runs", "untested"}) {
            joined[count] = joined[count].get<std::size_t>() +
                            part.summary.at("explore").at(count).get<std::size_t>();
        }
        for (Json cell : grid_of(part)) {
            // Parts share places, so their own counts of them do not add up.
            places.emplace(field(cell, "program"), field(cell, "after"), field(cell, "place"));
            const auto home = homes.find({&part, field(cell, "report")});
            cell["report"] = home == homes.end() ? Json() : Json(home->second);
            joined["grid"].push_back(std::move(cell));
        }
        joined["places"] = places.size();
    }
    return joined;
}

}  // namespace

Merged merge(const std::vector<Part>& parts, const Json& missing, const Adopt& adopt) {
    const std::vector<Entry> entries = in_order(parts);
    std::map<std::string, const Entry*> simplest;
    for (const Entry& entry : entries) {
        if (entry.finding.empty()) continue;
        const Entry*& best = simplest.emplace(entry.finding, &entry).first->second;
        if (complexity(*entry.run) < complexity(*best->run)) best = &entry;
    }

    Merged merged{{{"format", format_version}, {"runs", Json::array()}},
                  missing.empty() ? Verdict::pass : Verdict::inconclusive};
    Json& summary = merged.summary;
    std::map<const Entry*, std::string> kept;
    Homes homes;
    for (const Entry& entry : entries) {
        merged.worst = std::max(merged.worst, weight_of(entry));
        const Entry* chosen = entry.finding.empty() ? &entry : simplest.at(entry.finding);
        if (!kept.contains(chosen)) {
            summary["runs"].push_back(adopt(*chosen->run, chosen->part->folder));
            kept[chosen] = field(summary["runs"].back(), "report");
        }
        homes[{entry.part, field(*entry.run, "report")}] = kept[chosen];
    }

    std::size_t unfinished = 0;
    summary["parts"] = Json::array();
    for (const Part& part : parts) {
        unfinished += part.summary.value("unfinished", std::size_t{0});
        for (const Share& share : part.shares) summary["parts"].push_back(share.json());
    }
    if (unfinished > 0) summary["unfinished"] = unfinished;
    summary["missing"] = missing;
    if (Json explore = joined_exploration(parts, homes); !explore.is_null()) {
        // Beside the runs of scenarios, these could no longer be told by their lack of faults.
        explore["unhealthy"] = Json::array();
        for (const auto& [finding, entry] : simplest) {
            if (entry->run->at("faults").empty()) explore["unhealthy"].push_back(kept.at(entry));
        }
        const auto is_unmade = [](const Json& cell) { return field(cell, "outcome") == "error"; };
        if (merged.worst != Verdict::fail && std::ranges::any_of(explore["grid"], is_unmade))
            merged.worst = Verdict::error;
        // One machine's trials do not make up for another's that were never made.
        Json& doubts = explore["inconclusive"] = Json::array();
        for (const Part& part : parts) {
            for (const std::string& doubt : explore_doubts(part.summary))
                doubts.push_back(fmt::format("{} (in {})", doubt, part.folder.native()));
        }
        summary["explore"] = std::move(explore);
        summary["explore"]["inconclusive"] = explore_doubts(summary);
        if (!summary["explore"]["inconclusive"].empty())
            merged.worst = std::max(merged.worst, Verdict::inconclusive);
    }
    return merged;
}

}  // namespace faultrun::report
