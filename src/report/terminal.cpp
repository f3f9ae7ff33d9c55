#include "report/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sys/text.hpp"

namespace faultrun::report {

namespace {

struct Look {
    const char* verdict;
    const char* label;
    const char* colour;
    const char* counted_as;
};

constexpr std::array<Look, 4> looks{{
    {"pass", "PASS", "1;32", "passed"},
    {"fail", "FAIL", "1;31", "failed"},
    {"inconclusive", "INCONCLUSIVE", "1;33", "inconclusive"},
    {"error", "ERROR", "1;35", "could not be made"},
}};

std::string painted(const std::string& text, const char* code, bool colour) {
    return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

std::string text_of(const Json& json) {
    return sys::printable(json.get_ref<const std::string&>());
}

}  // namespace

std::string run_line(const Json& run, bool colour) {
    const Look& look = *std::ranges::find_if(
        looks, [&](const Look& it) { return run.at("verdict") == it.verdict; });
    const bool is_random = std::ranges::any_of(run.at("faults"), [](const Json& fault) {
        return text_of(fault.at("text")).find("probability=") != std::string::npos;
    });
    return fmt::format(
        "{} {:>4.1f}s  {}: {}{}\n", painted(look.label, look.colour, colour),
        run.at("seconds").get<double>(), text_of(run.at("name")), text_of(run.at("headline")),
        is_random ? fmt::format(" (seed {})", run.at("seed").get<std::uint64_t>()) : "");
}

std::string story_text(const Json& run, bool colour, bool only_notes) {
    std::string text;
    for (const Json& section : run.at("story")) {
        std::string label = text_of(section.at("label"));
        if (only_notes && label != "note" && label != "kept") continue;
        for (const Json& line : section.at("lines")) {
            text += fmt::format("  {} {}\n", painted(fmt::format("{:<8}", label), "1", colour),
                                text_of(line));
            label.clear();
        }
    }
    return text;
}

std::string totals_line(const Json& runs) {
    std::vector<std::string> parts;
    for (const Look& look : looks) {
        const auto count = std::ranges::count_if(
            runs, [&](const Json& run) { return run.at("verdict") == look.verdict; });
        if (count > 0) parts.push_back(fmt::format("{} {}", count, look.counted_as));
    }
    return fmt::format("{} run{}{}{}", runs.size(), runs.size() == 1 ? "" : "s",
                       parts.empty() ? "" : ": ", fmt::join(parts, ", "));
}

}  // namespace faultrun::report
