#include "story/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sys/text.hpp"

namespace faultrun::story::draft {

std::string heading(const std::string& file) {
    return fmt::format(
        "`faultrun {0}` runs this, and `faultrun explore {0}` tries many more faults.",
        sys::shell_quote(file));
}

std::string links(const std::vector<std::string>& changed) {
    constexpr const char* text = "These are linked, and never copied.";
    if (changed.empty()) return text;
    return fmt::format(
        "{}\nTake care: the program writes to {}, so faults can damage the original.", text,
        fmt::join(changed, " and "));
}

std::string watching_text(const std::string& name) {
    return fmt::format("Watching {} in a copy of this folder.\n", sys::printable(name));
}

std::string written_text(const std::string& file, std::size_t count) {
    return fmt::format("Wrote {}, with {}. Next: faultrun {}\n", sys::printable(file),
                       sys::counted(count, "fault"), sys::printable(sys::shell_quote(file)));
}

std::string failed_text(const judge::TrialRun& run, std::string_view output) {
    constexpr std::size_t lines_shown = 10;
    const Launch& launch = run.seen.program();
    std::string text =
        fmt::format("{} does not survive without faults ({}), so nothing was written.\n",
                    sys::printable(run.scenario.name),
                    !launch.exit             ? "it did not end"
                    : launch.orphans.empty() ? launch.exit->describe()
                                             : "it left processes running");
    const std::vector<std::string_view> lines = sys::split(output, '\n');
    for (std::size_t i = lines.size() - std::min(lines.size(), lines_shown); i < lines.size(); ++i)
        text += "  " + sys::printable(lines[i]) + '\n';
    if (launch.exit || run.scenario.is_server()) return text;
    return text + "Give it less work or a longer --timeout. A server needs a port other than 0.\n";
}

}  // namespace faultrun::story::draft
