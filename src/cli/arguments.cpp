#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/commands.hpp"

namespace faultrun::cli {

namespace {

using Words = std::vector<std::string>;

void add_option(CLI::App& app, const Option& row) {
    const std::string names(row.names);
    const std::string help(row.help);
    if (row.value.empty()) return static_cast<void>(app.add_flag(names, help)->take_last());
    CLI::Option* option = app.add_option(names, help)->type_name(std::string(row.value));
    if (std::holds_alternative<Words Arguments::*>(row.target))
        option->take_all()->delimiter(row.delimiter);
}

void store(const Option& row, const CLI::Option& given, Arguments& arguments) {
    if (const auto* flag = std::get_if<bool Arguments::*>(&row.target))
        arguments.** flag = given.as<bool>();
    if (const auto* text = std::get_if<std::string Arguments::*>(&row.target))
        arguments.** text = given.results().back();
    if (const auto* list = std::get_if<Words Arguments::*>(&row.target))
        arguments.** list = given.results();
    if (const auto* read = std::get_if<Option::Read>(&row.target))
        (*read)(arguments, row.name(), given.results().back());
}

void store_options(const CLI::App& app, Arguments& arguments) {
    const Command& command = *arguments.command;
    for (const Option& row : options()) {
        const CLI::Option& given = *app.get_option(std::string(row.name()));
        if (given.count() == 0) continue;
        const bool applies = row.applies_to(command.name);
        if (!applies) {
            arguments.warnings.push_back(fmt::format("{} does not apply to {}", row.name(),
                                                     &command == &run_command ? "a run of scenarios"
                                                     : &command == &inject_command ? "--inject"
                                                                                   : command.name));
        }
        // Every command passes over the --out folder when it looks for scenarios.
        Arguments ignored;
        store(row, given,
              applies || row.target == Option::Target(&Arguments::out) ? arguments : ignored);
    }
    if (!arguments.files.empty() && arguments.program.empty())
        arguments.warnings.emplace_back("--file does not apply to a scenario, which has `files`");
    if (!arguments.links.empty() && arguments.program.empty())
        arguments.warnings.emplace_back("--link does not apply to a scenario, which has `links`");
}

std::string help_text(const Command& command) {
    const bool is_general = &command == &run_command || &command == &inject_command;
    const Command& shown = is_general ? run_command : command;
    std::string examples(shown.examples);
    if (is_general) {
        examples += inject_command.examples;
        for (const Command* it : subcommands)
            examples += it->examples.substr(0, it->examples.find("\n  faultrun", 1));
    }
    CLI::App app;
    app.set_help_flag();
    for (const Option& row : options()) {
        if (is_general || row.applies_to(command.name)) add_option(app, row);
    }
    return fmt::format(
        "Examples:{}\n\n{}\n{}\nUsage: faultrun {}[OPTION]... {}\n{}\nExit status: {}\n", examples,
        shown.summary, is_general ? "Each command has its own --help.\n" : "",
        is_general ? "" : std::string(command.name) + ' ', synopsis(shown.operands),
        CLI::Formatter().make_groups(&app, CLI::AppFormatMode::Normal), shown.statuses);
}

void check_operands(Arguments& arguments) {
    const auto need = [](bool holds, const std::string& text) {
        if (!holds) throw UsageError(text);
    };
    const std::string name(arguments.command->name);
    const Operands operands = arguments.command->operands;
    Words& paths = arguments.paths;
    const Words& program = arguments.program;
    if (operands == Operands::command) {
        return need(paths.empty() && !program.empty(),
                    "--inject needs a command after --, as in: faultrun --inject 'EIO path=in.txt' "
                    "-- cat in.txt");
    }
    if (operands == Operands::new_scenario) {
        return need(paths.size() <= 1 && !program.empty(),
                    "init needs a command after --, as in: faultrun init -- python3 train.py");
    }
    if (operands == Operands::log) {
        need(!paths.empty(), name + " needs a file with the log, or - for stdin");
        arguments.log = paths.front();
        paths.erase(paths.begin());
    } else if (operands == Operands::program) {
        need(!paths.empty() || !program.empty(), name + " needs a scenario, or a command after --");
    }
    if (operands == Operands::log || operands == Operands::program)
        return need(paths.empty() || program.empty(),
                    "give a scenario or a command after --, not both");
    paths.insert(paths.end(), program.begin(), program.end());
    if (operands == Operands::report) need(paths.size() == 1, name + " takes one report folder");
    if (operands == Operands::none && !paths.empty())
        throw UsageError("doctor and schema take no arguments, and got '" + paths.front() + "'");
    if (operands == Operands::parts)
        need(!paths.empty(), name + " needs the folders that the parts wrote with --out");
    if (operands == Operands::scenarios)
        need(!paths.empty(), "name a scenario file, or a folder of them (see faultrun --help)");
}

}  // namespace

std::string_view synopsis(Operands operands) {
    constexpr std::array texts{"",
                               "SCENARIO|FOLDER...",
                               "SCENARIO... | -- PROGRAM...",
                               "LOG|- [SCENARIO... | -- PROGRAM...]",
                               "REPORT_FOLDER",
                               "FOLDER...",
                               "-- PROGRAM...",
                               "[NEW_FILE] -- PROGRAM..."};
    return texts.at(static_cast<std::size_t>(operands));
}

Arguments parse_arguments(Words words) {
    Arguments arguments;
    if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
        arguments.program.assign(dashes + 1, words.end());
        words.erase(dashes, words.end());
    }
    // Every option belongs to the top level, so that it may stand before or after a command's name.
    CLI::App app("", "faultrun");
    app.set_help_flag();
    app.fallthrough()->require_subcommand(0, 1)->add_option("paths", arguments.paths);
    for (const Option& row : options()) add_option(app, row);
    Words operands;
    for (const Command* command : subcommands)
        app.add_subcommand(std::string(command->name))->add_option("operands", operands);
    try {
        std::ranges::reverse(words);
        app.parse(words);
    } catch (const CLI::ParseError& error) {
        if (app.count("--help") + app.count("--version") == 0)
            throw UsageError(error.what() + std::string(" (see faultrun --help)"));
    }
    arguments.command = app.count("--inject") > 0 ? &inject_command : &run_command;
    for (const Command* command : subcommands) {
        if (!app.got_subcommand(std::string(command->name))) continue;
        // After a path, a command's name is a path too.
        if (arguments.paths.empty()) {
            arguments.command = command;
        } else {
            arguments.paths.emplace_back(command->name);
        }
    }
    arguments.paths.insert(arguments.paths.end(), operands.begin(), operands.end());
    store_options(app, arguments);
    if (arguments.help) arguments.text = help_text(*arguments.command);
    if (arguments.version) arguments.text = "faultrun " FAULTRUN_VERSION "\n";
    if (arguments.text.empty()) check_operands(arguments);
    return arguments;
}

}  // namespace faultrun::cli
