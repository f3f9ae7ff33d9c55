#include "report/formats/digest.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "report/explore_doubts.hpp"
#include "report/formats/terminal.hpp"
#include "scenario/keys.hpp"
#include "sys/ends.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

std::pair<std::ptrdiff_t, std::ptrdiff_t> rank(const Json& run) {
    constexpr std::array verdicts{"error", "fail", "inconclusive", "pass"};
    const auto& outcomes = model::outcome_names;
    return {std::ranges::find(verdicts, field(run, "verdict")) - verdicts.begin(),
            std::ranges::find(outcomes, field(run, "outcome")) - outcomes.begin()};
}

}  // namespace

std::vector<Group> groups_of(const Json& runs) {
    std::vector<Group> groups;
    std::map<std::pair<std::string, std::string>, std::size_t> places;
    for (const Json& run : runs) {
        // A run that could not be made has no signature.
        const std::string signature = field(run, "signature");
        const std::pair key(field(run, "verdict"),
                            signature.empty() ? field(run, "headline") : signature);
        const auto [place, is_new] = places.emplace(key, groups.size());
        if (is_new) groups.emplace_back();
        groups[place->second].push_back(&run);
    }
    std::ranges::stable_sort(groups, {}, [](const Group& group) { return rank(*group.front()); });
    return groups;
}

std::string field(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found != object.end() && found->is_string() ? found->get<std::string>() : "";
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

std::string folder_name(const Json& run) {
    const std::string path = field(run, "report");
    return path.substr(path.rfind('/') + 1);
}

std::string output_of(const Json& run, const std::string& out, const char* name,
                      std::size_t limit) {
    const std::string path = fmt::format("{}/{}/{}", out, folder_name(run), name);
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
    const auto cut =
        run.value(Json::json_pointer("/left_out") / std::filesystem::path(name).stem().native(),
                  std::uint64_t{0});
    const std::uint64_t left_out = size - 2 * half + cut - sys::Ends::gap(cut).size();
    return sys::Ends{piece(0, half), left_out, piece(size - half, half)}.text();
}

std::string summary_text(const Json& summary) {
    // As text, since a summary can be too large to copy for the sake of one field.
    std::string text = json_text(summary);
    if (summary.begin().key() != "written_by") text.insert(1, "\n  \"written_by\": \"faultrun\",");
    return sys::replaced(text, "##[", R"(##\u005b)");
}

std::optional<judge::Verdict> verdict_of(const Json& run) {
    using enum judge::Verdict;
    for (const judge::Verdict verdict : {pass, inconclusive, fail, error}) {
        if (judge::verdict_name(verdict) == field(run, "verdict")) return verdict;
    }
    return std::nullopt;
}

std::string missing_text(const Json& summary) {
    std::string text;
    for (const Json& gap : summary.value("missing", Json::array()))
        text += (text.empty() ? "" : "; ") + sys::printable(field(gap, "text"));
    return text;
}

std::string totals_of(const Json& summary) {
    if (const std::string missing = missing_text(summary); !missing.empty())
        return totals_line(summary.at("runs")) + "; incomplete: " + missing;
    const auto unfinished = summary.value("unfinished", std::size_t{0});
    std::string text = totals_line(summary.at("runs"));
    if (unfinished > 0) text += fmt::format("; {} more did not finish", unfinished);
    for (const std::string& doubt : explore_doubts(summary))
        text += "; inconclusive: " + sys::printable(doubt);
    return text;
}

}  // namespace faultrun::report
