#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "cli/arguments.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

// CLI11 would take -1 for a huge number, and 010 for eight.
std::uint64_t whole_number(std::string_view option, const std::string& text, std::uint64_t least,
                           std::uint64_t most) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && end == text.data() + text.size() && value >= least && value <= most)
        return value;
    throw UsageError(
        fmt::format("{} takes a whole number from {} to {}, not '{}'", option, least, most, text));
}

template <auto Member, std::uint64_t Least, std::uint64_t Most>
void number(Arguments& arguments, std::string_view option, const std::string& text) {
    arguments.*Member = whole_number(option, text, Least, Most);
}

void read_partition(Arguments& arguments, std::string_view /*option*/, const std::string& text) {
    const std::size_t slash = text.find('/');
    if (slash == std::string::npos)
        throw UsageError("--partition takes I/N, as in 1/4, not '" + text + "'");
    const auto count = whole_number("the N of --partition", text.substr(slash + 1), 1, 100000);
    arguments.partition = {whole_number("the I of --partition", text.substr(0, slash), 1, count),
                           count};
}

constexpr auto option_rows = std::to_array<Option>({
    {"--out", "DIR", &Arguments::out, "run inject replay explore reproduce shrink merge",
     "Where reports go (default: reports)"},
    {"--json", "", &Arguments::json,
     "run inject replay explore reproduce shrink merge calls validate doctor schema",
     "Print the result as JSON; other output goes to stderr"},
    {"-j,--jobs", "N", number<&Arguments::jobs, 1, 1024>,
     "run replay explore reproduce shrink calls", "Runs at a time (default: 1)"},
    {"--repeat", "N", number<&Arguments::repeat, 1, 100000>, "run replay",
     "Run each scenario this many times"},
    {"--seed", "N", number<&Arguments::seed, 0, UINT64_MAX>,
     "run inject replay explore reproduce shrink", "The seed for `probability`"},
    {"--filter", "GLOB", &Arguments::filters, "run explore reproduce calls validate",
     "Only scenarios whose name or file matches"},
    {"--keep", "", &Arguments::keep, "run inject replay",
     "Keep each run's directory, and say where it is"},
    {"--inject", "FAULT", &Arguments::injections, "inject",
     "A fault for the command after --: its name, then key=value words"},
    {"--timeout", "DURATION", &Arguments::timeout, "inject init",
     "How long the command may take (default: no limit; 5m for init)"},
    {"--partition", "I/N", read_partition, "run explore",
     "Do share I of N of the runs, or of explore's trials"},
    {"--file", "PATH", &Arguments::files, "explore reproduce",
     "A file that the command after -- needs"},
    {"--link", "PATH", &Arguments::links, "explore reproduce",
     "The same, but linked and never copied: a data set, a virtualenv"},
    {"--only", "SELECTORS", &Arguments::only, "explore reproduce",
     "Try only the faults that match, as in 'path=ckpt.pt'"},
    {"--skip", "SELECTORS", &Arguments::skip, "explore reproduce",
     "Do not try the faults that match, as in 'inject=cancel program=tee'"},
    {"--known", "FILE", &Arguments::known, "explore",
     "Findings that are shown, and do not fail the search"},
    {"--update-known", "", &Arguments::update_known, "explore",
     "Write the findings to the file of --known"},
    {"--budget", "DURATION", &Arguments::budget, "explore reproduce shrink",
     "How long to search (default: 60s; no limit for shrink)"},
    {"--depth", "N", number<&Arguments::depth, 1, 2>, "explore",
     "2 adds a second fault in the handling of the first"},
    {"--allow", "OUTCOME", &Arguments::allowed, "explore", "An outcome that is no failure", ','},
    {"--everything", "", &Arguments::everything, "explore reproduce",
     "Also try the places of runtimes and driver scripts"},
    {"-h,--help", "", &Arguments::help, "", "Print examples and the options"},
    {"--version", "", &Arguments::version, "", "Print the version"},
});

}  // namespace

std::span<const Option> options() {
    return option_rows;
}

bool Option::applies_to(std::string_view command) const {
    return commands.empty() || std::ranges::count(sys::split(commands, ' '), command) > 0;
}

}  // namespace faultrun::cli
