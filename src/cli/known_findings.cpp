#include "cli/known_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "cli/arguments.hpp"
#include "scenario/read/problems.hpp"
#include "sys/fd.hpp"
#include "sys/files.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

constexpr std::size_t id_length = 12;
constexpr std::size_t largest_known_file = 4 << 20;
constexpr std::string_view known_heading =
    "# Findings of `faultrun explore` that do not fail it. Only the id on each line counts.";

std::string read_known(const std::string& file, bool may_be_missing) {
    std::string text;
    const auto take = [&](std::string_view piece) {
        if ((text += piece).size() > largest_known_file)
            throw UsageError("--known: " + file + " is too large to be a list of findings");
    };
    if (sys::read_pieces(file, take)) return text;
    const int error = errno;
    if (error == ENOENT && may_be_missing) return std::string(known_heading);
    throw UsageError(fmt::format("--known: cannot read {}: {}{}", file,
                                 std::generic_category().message(error),
                                 error == ENOENT ? " (--update-known makes it)" : ""));
}

}  // namespace

KnownFindings::KnownFindings(std::string file, bool may_be_missing) : file_(std::move(file)) {
    if (file_.empty()) return;
    const std::string text = read_known(file_, may_be_missing);
    scenario::Problems problems(file_, text);
    // An editor on Windows may begin the file with a byte order mark.
    for (std::size_t at = text.starts_with("\xef\xbb\xbf") ? 3 : 0; at < text.size();) {
        const std::string_view line = std::string_view(text).substr(at, text.find('\n', at) - at);
        const std::string_view entry = sys::trim(line);
        const std::string id = sys::lower(entry.substr(0, entry.find_first_of(" \t#")));
        if (!id.empty() &&
            (id.size() != id_length || id.find_first_not_of("0123456789abcdef") != sys::npos)) {
            problems.add({static_cast<std::size_t>(entry.data() - text.data()),
                          scenario::quote(id) + " is not the id of a finding",
                          "a line starts with an id of 12 hex digits, or with # for a comment"});
        }
        lines_.push_back({id, std::string(line)});
        at += line.size() + 1;
    }
    problems.raise();
}

bool KnownFindings::match(const std::string& id) {
    if (std::ranges::count(lines_, id, &Line::id) == 0) return false;
    matched_.insert(id);
    return true;
}

void KnownFindings::add(const std::string& id, const std::string& description) {
    lines_.push_back({id, id + "  " + sys::printable(description)});
    matched_.insert(id);
}

std::vector<std::string> KnownFindings::unmatched() const {
    std::vector<std::string> entries;
    for (const Line& line : lines_) {
        if (!line.id.empty() && !matched_.contains(line.id))
            entries.emplace_back(sys::trim(line.text));
    }
    return entries;
}

void KnownFindings::save(bool drops_unmatched) const {
    std::string text;
    for (const Line& line : lines_) {
        if (!drops_unmatched || line.id.empty() || matched_.contains(line.id))
            text += line.text + '\n';
    }
    sys::replace_file(std::filesystem::weakly_canonical(std::filesystem::absolute(file_)), text);
}

}  // namespace faultrun::cli
