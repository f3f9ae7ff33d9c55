#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

namespace faultrun::cli {

namespace {

using Command = Arguments::Command;

constexpr const char* introduction =
    R"(Runs an unmodified program, makes its system calls fail as real events would, and judges it.

  faultrun train.yaml                         run a scenario, or a folder of them
  faultrun --inject 'ENOSPC path=out.txt' -- ./app
                                              try one fault, here and now
  faultrun calls train.yaml                   list the calls that a fault could hit
  faultrun replay reports/train --repeat 10   bring a failure back
  faultrun validate scenarios/                check scenarios without running them
)";

constexpr const char* statuses =
    "Exit status: 0 pass, 1 fail, 2 bad usage or scenario, 3 inconclusive, 4 the run could not be "
    "made.";

// CLI11 would take -1 for a huge number, and 010 for eight.
std::uint64_t whole_number(const std::string& option, const std::string& text, std::uint64_t least,
                           std::uint64_t most) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && end == text.data() + text.size() && value >= least && value <= most)
        return value;
    throw UsageError(option + " takes a whole number from " + std::to_string(least) + " to " +
                     std::to_string(most) + ", not '" + text + "'");
}

template <class Target>
void add_number(CLI::App& app, const std::string& option, Target& target, std::uint64_t least,
                std::uint64_t most, const std::string& help) {
    const auto take = [option, &target, least, most](const std::string& text) {
        target = whole_number(option.substr(option.rfind("--")), text, least, most);
    };
    app.add_option_function<std::string>(option, take, help)->type_name("N");
}

void add_options(CLI::App& app, Arguments& arguments) {
    app.add_option("paths", arguments.paths, "Scenario files, or folders of them")->type_name("");
    app.add_option("--out", arguments.out, "Where reports go (default: reports)")->type_name("DIR");
    app.add_flag("--json", arguments.json, "Print summary.json; other output goes to stderr");
    add_number(app, "-j,--jobs", arguments.jobs, 1, 1024, "Runs at a time (default: 1)");
    add_number(app, "--repeat", arguments.repeat, 1, 100000, "Run each scenario this many times");
    add_number(app, "--seed", arguments.seed, 0, UINT64_MAX, "The seed for `probability`");
    app.add_option("--filter", arguments.filters, "Only scenarios whose name or file matches")
        ->type_name("GLOB")
        ->allow_extra_args(false);
    app.add_flag("--keep", arguments.keep, "Keep each run's directory, and say where it is");
    app.add_option("--inject", arguments.injections, "A fault for the command that follows --")
        ->type_name("FAULT")
        ->allow_extra_args(false);
    app.add_option("--timeout", arguments.timeout, "With --inject: how long the command may take")
        ->type_name("DURATION");
    app.set_version_flag("--version", "faultrun " FAULTRUN_VERSION);
    app.footer(statuses);
}

void choose_command(Arguments& arguments) {
    if (!arguments.injections.empty()) {
        if (!arguments.paths.empty() || arguments.program.empty()) {
            throw UsageError(
                "--inject needs a command after --, as in: faultrun --inject 'EIO path=in.txt' -- "
                "cat in.txt");
        }
        if (arguments.repeat > 1 || !arguments.filters.empty()) {
            throw UsageError(
                "--inject runs its command once: --repeat and --filter need a scenario");
        }
        arguments.command = Command::inject;
        return;
    }
    if (!arguments.timeout.empty())
        throw UsageError("--timeout goes with --inject: a scenario has its own `timeout`");
    std::vector<std::string>& paths = arguments.paths;
    for (const auto& [name, command] : {std::pair{"replay", Command::replay},
                                        {"validate", Command::validate},
                                        {"calls", Command::calls}}) {
        if (paths.empty() || paths.front() != name || arguments.command != Command::run) continue;
        arguments.command = command;
        paths.erase(paths.begin());
    }
    paths.insert(paths.end(), arguments.program.begin(), arguments.program.end());
    if (arguments.command == Command::replay && paths.size() != 1)
        throw UsageError("replay takes one report folder");
    if (paths.empty())
        throw UsageError("name a scenario file, or a folder of them (see faultrun --help)");
}

}  // namespace

Arguments parse_arguments(std::vector<std::string> words) {
    Arguments arguments;
    if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
        arguments.program.assign(dashes + 1, words.end());
        words.erase(dashes, words.end());
    }
    CLI::App app(introduction, "faultrun");
    add_options(app, arguments);
    try {
        std::ranges::reverse(words);
        app.parse(words);
    } catch (const CLI::CallForHelp&) {
        return {.command = Command::print, .text = app.help()};
    } catch (const CLI::CallForVersion& version) {
        return {.command = Command::print, .text = version.what() + std::string("\n")};
    } catch (const CLI::ParseError& error) {
        throw UsageError(error.what() + std::string(" (see faultrun --help)"));
    }
    choose_command(arguments);
    return arguments;
}

}  // namespace faultrun::cli
