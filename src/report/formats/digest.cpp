#include "report/formats/digest.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "report/formats/terminal.hpp"
#include "story/comparison.hpp"
#include "sys/ends.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

std::vector<Group> groups_of(const std::vector<Run>& runs) {
    std::vector<Group> groups;
    std::map<std::pair<judge::Verdict, std::string>, std::size_t> places;
    for (const Run& run : runs) {
        const auto [place, is_new] =
            places.emplace(std::pair(run.verdict, run.cause() + run.finding.id), groups.size());
        if (is_new) groups.emplace_back();
        groups[place->second].push_back(&run);
    }
    std::ranges::stable_sort(groups, {}, [](const Group& group) {
        const Run& run = *group.front();
        return std::tuple(-static_cast<int>(run.verdict), run.finding.names_cause,
                          std::ranges::find(outcome_names, run.outcome));
    });
    return groups;
}

std::string visible(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; (at = text.find_first_of("\t\n")) != text.npos;
         text.remove_prefix(at + 1)) {
        result.append(sys::printable(text.substr(0, at))).push_back(text[at]);
    }
    result += sys::printable(text);
    return sys::replaced(sys::replaced(result, "\xef\xbf\xbe", R"(\xef\xbf\xbe)"), "\xef\xbf\xbf",
                         R"(\xef\xbf\xbf)");
}

std::string html_text(std::string_view text) {
    std::string result;
    for (const char c : visible(text)) {
        switch (c) {
            case '&': result += "&amp;"; break;
            case '<': result += "&lt;"; break;
            case '>': result += "&gt;"; break;
            case '"': result += "&quot;"; break;
            default: result += c;
        }
    }
    return result;
}

std::string both_ends(std::string_view text, std::size_t limit) {
    if (text.size() <= limit) return std::string(text);
    const auto start_of_character = [&](std::size_t at) {
        for (int i = 0; i < 3 && at > 0 && (text[at] & 0xc0) == 0x80; ++i) --at;
        return at;
    };
    const std::size_t head = start_of_character(limit / 2);
    const std::size_t tail = start_of_character(text.size() - limit / 2);
    return sys::Ends{std::string(text.substr(0, head)), tail - head, std::string(text.substr(tail))}
        .text();
}

std::string output_of(const Run& run, const std::string& out, const OutputFile& output,
                      std::size_t limit) {
    const std::string path = fmt::format("{}/{}/{}", out, folder_name(run.report), output.file);
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
    const off_t end = file ? ::lseek(file.get(), 0, SEEK_END) : 0;
    if (end <= 0) return "";
    const auto piece = [&](std::size_t from, std::size_t count) {
        std::string bytes(count, '\0');
        const ssize_t got = ::pread(file.get(), bytes.data(), count, static_cast<off_t>(from));
        bytes.resize(std::max<ssize_t>(got, 0));
        return bytes;
    };
    const auto size = static_cast<std::size_t>(end);
    if (size <= limit) return piece(0, size);
    const std::size_t half = limit / 2;
    // The file may have a gap of its own, which lies within this one.
    const auto cut = output.left_out;
    const std::uint64_t left_out = size - 2 * half + cut - sys::Ends::gap(cut).size();
    return sys::Ends{piece(0, half), left_out, piece(size - half, half)}.text();
}

std::string missing_text(const Summary& summary) {
    std::string text;
    for (const Gap& gap : summary.missing.value_or(std::vector<Gap>{}))
        text += (text.empty() ? "" : "; ") + sys::printable(gap.text);
    return text;
}

std::string totals_of(const Summary& summary) {
    if (const std::string missing = missing_text(summary); !missing.empty())
        return totals_line(summary.runs) + "; incomplete: " + missing;
    std::string text = totals_line(summary.runs);
    if (const auto& it = summary.explore; it && it->places)
        text += "; " + story::amount_tried(it->points - it->untested, it->points, *it->places);
    if (summary.unfinished > 0) text += fmt::format("; {} more did not finish", summary.unfinished);
    for (const std::string& doubt : summary.doubts())
        text += "; inconclusive: " + sys::printable(doubt);
    return text;
}

}  // namespace faultrun::report
