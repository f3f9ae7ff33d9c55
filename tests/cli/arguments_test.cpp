// The parser of the command line, and the files that are generated from its rows.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "cli/commands.hpp"
#include "model/fault_traits.hpp"
#include "support/catch.hpp"
#include "sys/fd.hpp"
#include "sys/files.hpp"
#include "sys/text.hpp"

namespace cli = faultrun::cli;

namespace {

using Words = std::vector<std::string>;

std::string roff(std::string_view text) {
    return faultrun::sys::replaced(text, "-", "\\-");
}

std::string man_page_entries() {
    std::string text = ".SH COMMANDS\n";
    for (const cli::Command* it : cli::subcommands) {
        const std::string operands = roff(synopsis(it->operands));
        text += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", it->name,
                            operands.empty() ? "" : " \\fI" + operands + "\\fR", roff(it->summary));
    }
    text += ".SH OPTIONS\n";
    for (const cli::Option& it : cli::options()) {
        text += fmt::format(
            ".TP\n\\fB{}\\fR{}\n{}.\n", roff(faultrun::sys::replaced(it.names, ",", ", ")),
            it.value.empty() ? "" : fmt::format(" \\fI{}\\fR", it.value), roff(it.help));
        if (!it.commands.empty())
            text += "It applies to: " + faultrun::sys::replaced(it.commands, " ", ", ") + ".\n";
    }
    return text;
}

std::string completion_tables() {
    const auto table = [](std::string_view name, const Words& entries) {
        return fmt::format("    local -A {}=(\n        {}\n    )\n", name,
                           fmt::join(entries, "\n        "));
    };
    Words operands;
    for (const cli::Command* it : cli::subcommands)
        operands.push_back(fmt::format("[{}]='{}'", it->name, synopsis(it->operands)));
    Words values;
    for (const cli::Option& it : cli::options()) {
        for (const std::string_view name : faultrun::sys::split(it.names, ','))
            values.push_back(fmt::format("[{}]='{}'", name, it.value));
    }
    Words faults;
    for (const auto& type : faultrun::model::fault_types()) {
        if (!type.name.empty()) faults.emplace_back(type.name);
    }
    return table("operands", operands) + table("values", values) +
           fmt::format("    local outcomes='{}'\n    local faults='{}'\n",
                       fmt::join(faultrun::model::outcome_names, " "), fmt::join(faults, " "));
}

}  // namespace

TEST_CASE("the man page and the completion are current") {
    const auto [name, generated] = GENERATE(table<std::string, std::string>(
        {{"faultrun.1.in", man_page_entries()}, {"faultrun.bash", completion_tables()}}));
    const std::string path = FAULTRUN_PACKAGING_DIR "/" + name;
    const std::string text = faultrun::sys::read_file(path).value();
    const std::size_t begin = text.find('\n', text.find("BEGIN GENERATED")) + 1;
    const std::size_t end = text.rfind('\n', text.find("END GENERATED")) + 1;
    if (std::getenv("FAULTRUN_REGENERATE") != nullptr)
        return faultrun::sys::replace_file(path,
                                           text.substr(0, begin) + generated + text.substr(end));
    INFO("Run this test with FAULTRUN_REGENERATE=1 to update " << path);
    CHECK(text.substr(begin, end - begin) == generated);
}

TEST_CASE("options name only commands that exist") {
    Words known{"run", "inject"};
    for (const cli::Command* it : cli::subcommands) known.emplace_back(it->name);
    for (const cli::Option& option : cli::options()) {
        for (const std::string_view name : faultrun::sys::split(option.commands, ' '))
            CHECK(std::ranges::count(known, name) == 1);
    }
}

TEST_CASE("only the first word that is no option names a command") {
    const auto [words, command, paths] = GENERATE(table<Words, std::string, Words>({
        {{"a.yaml", "b"}, "run", {"a.yaml", "b"}},
        {{"./explore"}, "run", {"./explore"}},
        {{"a.yaml", "explore", "merge", "b"}, "run", {"a.yaml", "explore", "merge", "b"}},
        {{"validate", "explore", "validate"}, "validate", {"explore", "validate"}},
        {{"--filter", "merge", "-j2", "calls", "a", "--json", "b"}, "calls", {"a", "b"}},
        {{"--out=x", "explore", "--allow", "hang", "a"}, "explore", {"a"}},
        {{"--", "explore"}, "run", {"explore"}},
        {{"reproduce", "-", "a"}, "reproduce", {"a"}},
        {{"--inject", "EIO", "--", "replay", "--json"}, "inject", {}},
    }));
    const cli::Arguments arguments = cli::parse_arguments(words);
    CHECK(arguments.command->name == command);
    CHECK(arguments.paths == paths);
    CHECK(arguments.warnings.empty());
}

TEST_CASE("only an option that fills a list may be given twice") {
    const auto arguments = cli::parse_arguments(
        {"--allow", "hang,crash", "explore", "a", "--allow=orphans", "--filter", "x,y"});
    CHECK(arguments.allowed == Words{"hang", "crash", "orphans"});
    CHECK(arguments.filters == Words{"x,y"});
    CHECK_THROWS_AS(cli::parse_arguments({"a", "--out", "x", "--out", "y"}), cli::UsageError);
}

TEST_CASE("an option that does not apply has no effect but a warning") {
    const auto arguments = cli::parse_arguments({"replay", "r", "--partition", "2/2"});
    CHECK(arguments.partition.count == 1);
    CHECK(arguments.warnings == Words{"--partition does not apply to replay"});
}
