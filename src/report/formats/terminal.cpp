#include "report/formats/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/formats/digest.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

struct Look {
    judge::Verdict verdict;
    const char* label;
    const char* colour;
    const char* counted_as;
};

constexpr std::array<Look, 4> looks{{
    {judge::Verdict::pass, "PASS", "1;32", "passed"},
    {judge::Verdict::fail, "FAIL", "1;31", "failed"},
    {judge::Verdict::inconclusive, "INCONCLUSIVE", "1;33", "inconclusive"},
    {judge::Verdict::error, "ERROR", "1;35", "could not be made"},
}};

std::string painted(const std::string& text, const char* code, bool colour) {
    return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

}  // namespace

std::string run_line(const Run& run, bool colour) {
    const Look& look = *std::ranges::find(looks, run.verdict, &Look::verdict);
    const bool is_random = std::ranges::any_of(
        run.faults, [](const FaultEntry& fault) { return fault.timing.probability.has_value(); });
    return inert(fmt::format("{} {:>4.1f}s  {}: {}{}\n", painted(look.label, look.colour, colour),
                             run.total_seconds(), sys::printable(run.name),
                             sys::printable(run.headline),
                             is_random ? fmt::format(" (seed {})", run.seed) : ""));
}

std::string story_text(const Run& run, bool colour, bool only_notes) {
    std::string text;
    for (const Section& section : run.story) {
        std::string label = sys::printable(section.label);
        const Section::Role role = section.role();
        if (only_notes && role != Section::Role::note && role != Section::Role::kept) continue;
        for (const std::string& line : section.lines) {
            text += fmt::format(
                "  {} {}\n", painted(fmt::format("{:<8}", label), "1", colour),
                role == Section::Role::replay ? replay_command(run) : sys::printable(line));
            label.clear();
        }
    }
    return inert(text);
}

std::string replay_command(const Run& run) {
    const auto& command = run.replay_command;
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
    if (inert(visible(sys::printable(command))) == command) return command;
    // Every shell has printf, and not all have $'...'. The folder's name ends in no line break.
    const auto& folder = run.report;
    std::string format = folder.starts_with('-') ? "./" : "";
    for (const char c : folder) {
        format += is_plain(c) && std::string_view(R"(\%'#!)").find(c) == std::string_view::npos
                      ? std::string(1, c)
                      : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return fmt::format("faultrun replay \"$(printf '{}')\"", format);
}

std::string inert(std::string_view lines) {
    const std::string text = sys::replaced(lines, "##[", R"(##\x5b)");
    std::string result;
    bool at_start = true;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto c = static_cast<unsigned char>(text[i]);
        if (at_start && text.compare(i, 2, "::") == 0) {
            result += R"(\x3a)";
        } else {
            result += text[i];
        }
        // The runner skips Unicode's spaces too, so only a visible ASCII character ends the start.
        at_start = c == '\n' || (at_start && (c <= ' ' || c >= 0x80));
    }
    return result;
}

std::string totals_line(const std::vector<Run>& runs) {
    std::vector<std::string> parts;
    for (const Look& look : looks) {
        const auto count = std::ranges::count(runs, look.verdict, &Run::verdict);
        if (count > 0) parts.push_back(fmt::format("{} {}", count, look.counted_as));
    }
    return fmt::format("{}{}{}", sys::counted(runs.size(), "run"), parts.empty() ? "" : ": ",
                       fmt::join(parts, ", "));
}

}  // namespace faultrun::report
