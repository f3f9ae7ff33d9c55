#include "report/formats/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/formats/digest.hpp"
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
    return inert(fmt::format(
        "{} {:>4.1f}s  {}: {}{}\n", painted(look.label, look.colour, colour),
        run.at("seconds").get<double>(), text_of(run.at("name")), text_of(run.at("headline")),
        is_random ? fmt::format(" (seed {})", run.at("seed").get<std::uint64_t>()) : ""));
}

std::string story_text(const Json& run, bool colour, bool only_notes) {
    std::string text;
    for (const Json& section : run.at("story")) {
        std::string label = text_of(section.at("label"));
        if (only_notes && label != "note" && label != "kept") continue;
        for (const Json& line : section.at("lines")) {
            text +=
                fmt::format("  {} {}\n", painted(fmt::format("{:<8}", label), "1", colour),
                            line == run.at("replay_command") ? replay_command(run) : text_of(line));
            label.clear();
        }
    }
    return inert(text);
}

std::string replay_command(const Json& run) {
    const auto& command = run.at("replay_command").get_ref<const std::string&>();
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
    if (inert(visible(sys::printable(command))) == command) return command;
    // Every shell has printf, and not all have $'...'. The folder's name ends in no line break.
    const auto& folder = run.at("report").get_ref<const std::string&>();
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

std::string totals_line(const Json& runs) {
    std::vector<std::string> parts;
    for (const Look& look : looks) {
        const auto count = std::ranges::count_if(
            runs, [&](const Json& run) { return run.at("verdict") == look.verdict; });
        if (count > 0) parts.push_back(fmt::format("{} {}", count, look.counted_as));
    }
    return fmt::format("{}{}{}", sys::counted(runs.size(), "run"), parts.empty() ? "" : ": ",
                       fmt::join(parts, ", "));
}

}  // namespace faultrun::report
