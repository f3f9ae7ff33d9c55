#include "report/merge/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "report/store/run_folder.hpp"
#include "sys/hash.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_parts = 100'000;
constexpr std::size_t lacks_shown = 3;

// The shares of one command that have been given, and by whom.
struct Split {
    std::size_t count;
    std::map<std::size_t, std::string> folders;
};

std::map<std::string, Split> splits_of(const std::vector<Part>& parts) {
    std::map<std::string, Split> splits;
    for (const Part& part : parts) {
        for (const Partition& share : part.partitions()) {
            if (share.index < 1 || share.index > share.count || share.count > most_parts) {
                throw BadReport((part.folder / "summary.json").native() +
                                " is damaged: 'parts' has a share that cannot be");
            }
            Split& split = splits.try_emplace(share.work, Split{share.count}).first->second;
            if (split.count != share.count) {
                const auto& [index, folder] = *split.folders.begin();
                throw BadReport(fmt::format(
                    "these are parts of different splits: {} is part {} of {}, and {} is part {} "
                    "of {}",
                    folder, index, split.count, part.folder.native(), share.index, share.count));
            }
            const auto [known, is_new] = split.folders.emplace(share.index, part.folder);
            if (is_new) continue;
            throw BadReport(fmt::format("part {} of {} is given twice: in {} and in {}",
                                        share.index, share.count, known->second,
                                        part.folder.native()));
        }
    }
    return splits;
}

// For reports that do not say which part they are. Those that hold nothing are all alike.
void refuse_copies(const std::vector<Part>& parts) {
    std::map<std::string, std::string> seen;
    for (const Part& part : parts) {
        if (!part.partitions().empty()) continue;
        const bool is_empty = part.summary.runs.empty() &&
                              (!part.summary.explore || part.summary.explore->points == 0);
        const auto [known, is_new] =
            seen.emplace(is_empty ? fs::canonical(part.folder).native()
                                  : sys::hash_text(json_text(part.summary)),
                         part.folder);
        if (is_new) continue;
        throw BadReport(fmt::format("one part is given twice: in {} and in {}", known->second,
                                    part.folder.native()));
    }
}

// "2, 5-9"
std::string ranges_text(const std::vector<std::size_t>& numbers) {
    std::vector<std::string> ranges;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
        if (last == first + 1) --last;
        ranges.push_back(first == last ? std::to_string(numbers[first])
                                       : fmt::format("{}-{}", numbers[first], numbers[last]));
    }
    return fmt::format("{}", fmt::join(ranges, ", "));
}

std::vector<Gap> absent_parts(const std::map<std::string, Split>& splits) {
    std::vector<Gap> gaps;
    for (const auto& entry : splits) {
        const Split& split = entry.second;
        std::vector<std::size_t> absent;
        for (std::size_t index = 1; index <= split.count; ++index) {
            if (!split.folders.contains(index)) absent.push_back(index);
        }
        if (absent.empty()) continue;
        const bool one = absent.size() == 1;
        std::string text = fmt::format("{} {} of {} {} missing", one ? "part" : "parts",
                                       ranges_text(absent), split.count, one ? "is" : "are");
        if (splits.size() > 1) {
            const auto other = std::ranges::find_if(
                splits, [&](const auto& it) { return it.first != entry.first; });
            text += fmt::format(
                " beside {}; {} is of different work, with other scenarios, options or versions "
                "of them",
                split.folders.begin()->second, other->second.folders.begin()->second);
        }
        gaps.push_back({text, absent});
    }
    return gaps;
}

void add_interruptions(const Part& part, std::vector<Gap>& gaps) {
    const Summary& summary = part.summary;
    if (summary.missing) {
        // Which parts are absent is worked out anew, since they may have come by now.
        std::ranges::copy_if(*summary.missing, std::back_inserter(gaps),
                             [](const Gap& known) { return known.parts.empty(); });
        return;
    }
    const std::string name = part.partitions().size() != 1
                                 ? part.folder.native()
                                 : fmt::format("part {} of {} ({})", part.partitions()[0].index,
                                               part.partitions()[0].count, part.folder.native());
    if (summary.unfinished > 0) gaps.push_back({name + " was interrupted"});
}

void add_incomplete_runs(const Part& part, std::vector<Gap>& gaps) {
    for (const Run& run : part.summary.runs) {
        const fs::path folder = part.folder / folder_name(run.report);
        const bool has_report = read_report(folder).has_value();
        std::vector<std::string> lacks = replay_lacks(folder, run);
        if (std::error_code error; !fs::is_directory(folder, error)) {
            lacks = {"is gone"};
        } else if (!has_report) {
            lacks.insert(lacks.begin(), "lacks report.json");
        }
        if (lacks.empty()) continue;
        if (lacks.size() > lacks_shown + 1) {
            lacks[lacks_shown] = fmt::format("and {} more", lacks.size() - lacks_shown);
            lacks.resize(lacks_shown + 1);
        }
        gaps.push_back({fmt::format("{} {}, so that run cannot be replayed as it was",
                                    folder.native(), fmt::join(lacks, ", "))});
    }
}

}  // namespace

std::vector<Gap> find_missing(const std::vector<Part>& parts,
                              const std::vector<std::string>& unread) {
    refuse_copies(parts);
    std::vector<Gap> gaps = absent_parts(splits_of(parts));
    if (!unread.empty()) {
        const std::string text =
            fmt::format("there is no summary.json in {}", fmt::join(unread, ", "));
        if (gaps.empty()) {
            gaps.push_back({text});
        } else {
            gaps[0].text += "; " + text;
        }
    }
    for (const Part& part : parts) {
        add_interruptions(part, gaps);
        add_incomplete_runs(part, gaps);
    }
    return gaps;
}

}  // namespace faultrun::report
