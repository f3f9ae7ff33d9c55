#include "report/merge/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "report/formats/digest.hpp"
#include "report/formats/html.hpp"
#include "report/formats/junit.hpp"
#include "report/formats/terminal.hpp"
#include "report/store/run_folder.hpp"
#include "sys/fd.hpp"
#include "sys/hash.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_parts = 100'000;
constexpr std::size_t lacks_shown = 3;

void require(bool sound, const char* what) {
    if (!sound) throw std::invalid_argument(what);
}

std::vector<Share> shares_of(const Json& summary) {
    std::vector<Share> shares;
    for (const Json& entry : summary.value("parts", Json::array())) {
        const Share share{entry.at("index"), entry.at("count"), entry.at("work")};
        require(share.index >= 1 && share.index <= share.count && share.count <= most_parts,
                "'parts' has a share that cannot be");
        shares.push_back(share);
    }
    return shares;
}

// Making the formats once is the surest test that they can be made, and nothing is written yet.
void check_shape(const Json& summary, const fs::path& folder) {
    require(summary.at("runs").is_array(), "'runs' is not a list");
    for (const Json& run : summary.at("runs")) {
        require(verdict_of(run).has_value(), "a run has no known verdict");
        require(run.at("report").is_string(), "a run has no folder");
        run_line(run, false);
        story_text(run, false);
    }
    index_html(summary, folder);
    junit_xml(summary, folder);
    require(summary.value("unfinished", Json(0U)).is_number_unsigned(), "'unfinished' is no count");
    const Json::json_pointer explore("/explore");
    for (const char* count : {"points", "runs", "untested"}) {
        require(!summary.contains(explore) || summary.at(explore / count).is_number_unsigned(),
                "'explore' has a count that is none");
    }
}

// The shares of one command that have been given, and by whom.
struct Split {
    std::size_t count;
    std::map<std::size_t, std::string> folders;
};

std::map<std::string, Split> splits_of(const std::vector<Part>& parts) {
    std::map<std::string, Split> splits;
    for (const Part& part : parts) {
        for (const Share& share : part.shares) {
            Split& split = splits.try_emplace(share.work, Split{share.count}).first->second;
            if (split.count != share.count) {
                const auto& [index, folder] = *split.folders.begin();
                throw BadParts(fmt::format(
                    "these are parts of different splits: {} is part {} of {}, and {} is part {} "
                    "of {}",
                    folder, index, split.count, part.folder.native(), share.index, share.count));
            }
            const auto [known, is_new] = split.folders.emplace(share.index, part.folder);
            if (is_new) continue;
            throw BadParts(fmt::format("part {} of {} is given twice: in {} and in {}", share.index,
                                       share.count, known->second, part.folder.native()));
        }
    }
    return splits;
}

// For reports that do not say which part they are. Those that hold nothing are all alike.
void refuse_copies(const std::vector<Part>& parts) {
    std::map<std::string, std::string> seen;
    for (const Part& part : parts) {
        if (!part.shares.empty()) continue;
        const bool is_empty = part.summary.at("runs").empty() &&
                              part.summary.value(Json::json_pointer("/explore/points"), 0) == 0;
        const auto [known, is_new] =
            seen.emplace(is_empty ? fs::canonical(part.folder).native()
                                  : sys::hash_text(json_text(part.summary)),
                         part.folder);
        if (is_new) continue;
        throw BadParts(fmt::format("one part is given twice: in {} and in {}", known->second,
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

Json gap(const std::string& text, const std::vector<std::size_t>& absent = {}) {
    return {{"text", text}, {"parts", absent}};
}

Json absent_parts(const std::map<std::string, Split>& splits) {
    Json gaps = Json::array();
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
        gaps.push_back(gap(text, absent));
    }
    return gaps;
}

void add_interruptions(const Part& part, Json& gaps) {
    const Json& summary = part.summary;
    if (summary.contains("missing")) {
        // Which parts are absent is worked out anew, since they may have come by now.
        for (const Json& known : summary.at("missing")) {
            if (!known.contains("parts") || known.at("parts").empty())
                gaps.push_back(gap(field(known, "text")));
        }
        return;
    }
    const std::string name = part.shares.size() != 1
                                 ? part.folder.native()
                                 : fmt::format("part {} of {} ({})", part.shares[0].index,
                                               part.shares[0].count, part.folder.native());
    if (summary.contains("unfinished")) gaps.push_back(gap(name + " was interrupted"));
}

void add_incomplete_runs(const Part& part, Json& gaps) {
    for (const Json& run : part.summary.at("runs")) {
        const fs::path folder = part.folder / folder_name(run);
        if (const std::string damage = report_damage(folder); !damage.empty())
            throw BadParts(damage);
        std::vector<std::string> lacks = replay_lacks(folder, run);
        if (std::error_code error; !fs::is_directory(folder, error)) {
            lacks = {"is gone"};
        } else if (!fs::is_regular_file(folder / "report.json", error)) {
            lacks.insert(lacks.begin(), "lacks report.json");
        }
        if (lacks.empty()) continue;
        if (lacks.size() > lacks_shown + 1) {
            lacks[lacks_shown] = fmt::format("and {} more", lacks.size() - lacks_shown);
            lacks.resize(lacks_shown + 1);
        }
        gaps.push_back(gap(fmt::format("{} {}, so that run cannot be replayed as it was",
                                       folder.native(), fmt::join(lacks, ", "))));
    }
}

}  // namespace

std::optional<Part> read_part(const fs::path& folder) {
    const fs::path file = folder / "summary.json";
    if (std::error_code error; !fs::is_regular_file(file, error)) return std::nullopt;
    const auto text = sys::read_file(file);
    if (!text) {
        throw BadParts(fmt::format("cannot read {}: {}", file.native(),
                                   std::generic_category().message(errno)));
    }
    Part part{folder, Json::parse(*text, nullptr, false)};
    if (part.summary.is_discarded())
        throw BadParts(file.native() + " is damaged: it is not JSON, or it is cut short");
    if (!part.summary.contains("format") || !part.summary.contains("runs"))
        throw BadParts(file.native() + " is not a summary of faultrun's");
    if (const Json& format = part.summary.at("format");
        !format.is_number_integer() || format > format_version) {
        throw BadParts(fmt::format("{} has report format {}, which needs a newer faultrun",
                                   folder.native(), format.dump()));
    }
    try {
        check_shape(part.summary, folder);
        part.shares = shares_of(part.summary);
    } catch (const std::exception& failure) {
        throw BadParts(fmt::format("{} is damaged: {}", file.native(), failure.what()));
    }
    return part;
}

Json find_missing(const std::vector<Part>& parts, const std::vector<std::string>& unread) {
    refuse_copies(parts);
    Json gaps = absent_parts(splits_of(parts));
    if (!unread.empty()) {
        const std::string text =
            fmt::format("there is no summary.json in {}", fmt::join(unread, ", "));
        if (gaps.empty()) {
            gaps.push_back(gap(text));
        } else {
            gaps[0]["text"] = field(gaps[0], "text") + "; " + text;
        }
    }
    for (const Part& part : parts) {
        add_interruptions(part, gaps);
        add_incomplete_runs(part, gaps);
    }
    return gaps;
}

}  // namespace faultrun::report
