// The story's account of stderr.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "judge/signature.hpp"
#include "story/evidence.hpp"
#include "story/sections.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t output_shown = 3;

bool is_part_of_a_trace(const Launch& launch, const std::string& line) {
    constexpr std::array openings{" ",
                                  "\t",
                                  "Traceback (",
                                  "During handling of",
                                  "The above exception",
                                  "Exception in thread",
                                  "Process ",
                                  "stack backtrace:",
                                  "note: ",
                                  "goroutine ",
                                  "Node.js v"};
    if (launch.exceptions.empty()) return false;
    if (line == "}" || (launch.exceptions.back().exception.language == "Go" && line.ends_with(')')))
        return true;
    return std::ranges::any_of(openings, [&](const char* it) { return line.starts_with(it); }) ||
           std::ranges::any_of(launch.exceptions, [&](const auto& it) {
               return line.find(it.exception.type) != std::string::npos ||
                      line == it.exception.message;
           });
}

// The baseline's lines, by their shapes.
std::map<std::string, std::string> usual_lines(const JudgedRun& judged) {
    std::map<std::string, std::string> usual;
    if (judged.baseline == nullptr) return usual;
    for (const ErrorLine& line : judged.baseline->program().error_lines)
        usual.emplace(judge::line_shape(line.text), line.text);
    return usual;
}

}  // namespace

bool wrote_anything_new(const JudgedRun& judged) {
    const Launch& launch = judged.program();
    const auto fault = first_fault(launch);
    const auto usual = usual_lines(judged);
    return std::ranges::any_of(launch.error_lines, [&](const ErrorLine& line) {
        return (fault == launch.timeline.end() || line.time >= fault->time) &&
               !usual.contains(judge::line_shape(line.text));
    });
}

Lines stderr_lines(const JudgedRun& judged) {
    const Launch& launch = judged.program();
    const auto fault = first_fault(launch);
    if (judged.baseline == nullptr || !judged.baseline->error.empty() ||
        fault == launch.timeline.end())
        return {};
    const auto usual = usual_lines(judged);
    // If it fails without faults too, any line may tell the cause.
    const char* inference = fails_without_faults(judged) ? "" : ", so not the cause";
    Lines fresh;
    Lines old;
    for (const ErrorLine& line : launch.error_lines) {
        if (is_part_of_a_trace(launch, line.text)) continue;
        if (const auto same = usual.find(judge::line_shape(line.text)); same != usual.end()) {
            old.push_back(fmt::format("also without faults{}: {}{}", inference, line.text,
                                      same->second == line.text ? "" : " (with other numbers)"));
        } else if (line.time >= fault->time) {
            fresh.push_back(fmt::format("new, {} after the fault{}: {}",
                                        duration_text(line.time - fault->time), inference,
                                        line.text));
        }
    }
    if (fresh.size() > output_shown) {
        const std::size_t more = fresh.size() - output_shown;
        fresh.resize(output_shown);
        fresh.push_back(fmt::format("and {} more new lines", more));
    }
    // The last ones are those that a reader sees next to the failure.
    fresh.insert(fresh.end(), old.end() - std::min(std::ssize(old), 2L), old.end());
    return fresh;
}

}  // namespace faultrun::story
