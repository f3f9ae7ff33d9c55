#include "cli/scenarios.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "run/command.hpp"
#include "scenario/load.hpp"
#include "sys/glob.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

namespace fs = std::filesystem;
using scenario::Scenario;

// Hidden folders hold other tools' YAML, and the reports hold copies of what has just run.
std::vector<std::string> files_beneath(const fs::path& folder, const fs::path& reports) {
    std::vector<std::string> files;
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
        std::error_code error;
        const std::string extension = sys::lower(entry->path().extension().native());
        if (entry->path().filename().native().starts_with('.') ||
            fs::equivalent(entry->path(), reports, error)) {
            entry.disable_recursion_pending();
        } else if ((extension == ".yaml" || extension == ".yml") && !entry->is_directory(error)) {
            files.push_back(entry->path());
        }
    }
    if (files.empty())
        throw UsageError("there is no .yaml or .yml file beneath " + folder.native());
    std::ranges::sort(files);
    return files;
}

bool is_chosen(const Scenario& scenario, const std::string& filter) {
    const fs::path file = scenario.file;
    const std::string_view name = scenario.name;
    const std::string_view without_matrix =
        scenario.matrix.empty() ? name : name.substr(0, name.rfind(" ["));
    return sys::glob_matches(filter, name) || sys::glob_matches(filter, without_matrix) ||
           sys::glob_matches(filter, file.stem().native()) ||
           sys::glob_matches(filter, file.filename().native());
}

}  // namespace

std::vector<Scenario> load_scenarios(const Arguments& arguments) {
    const scenario::Variables environment = run::inherited_environment();
    std::vector<Scenario> scenarios;
    std::vector<std::string> mistakes;
    for (const std::string& path : arguments.paths) {
        std::error_code error;
        for (const std::string& file : fs::is_directory(path, error)
                                           ? files_beneath(path, arguments.out)
                                           : std::vector{path}) {
            try {
                std::ranges::move(scenario::load_file(file, environment),
                                  std::back_inserter(scenarios));
            } catch (const scenario::Mistake& mistake) {
                mistakes.emplace_back(mistake.what());
            }
        }
    }
    if (!mistakes.empty()) throw scenario::Mistake(fmt::format("{}", fmt::join(mistakes, "\n")));
    if (arguments.filters.empty()) return scenarios;

    std::erase_if(scenarios, [&](const Scenario& scenario) {
        return std::ranges::none_of(arguments.filters,
                                    [&](const auto& it) { return is_chosen(scenario, it); });
    });
    if (scenarios.empty()) {
        throw UsageError(fmt::format(
            "no scenario's name or file matches '{}' (a filter is a glob, such as '*logger*')",
            fmt::join(arguments.filters, "' or '")));
    }
    return scenarios;
}

Scenario scenario_for_command(const Arguments& arguments) {
    Scenario scenario;
    for (const std::string& text : arguments.injections)
        scenario.faults.push_back(scenario::parse_inject(text));
    scenario.name =
        fmt::format("{} with {}", fs::path(arguments.program.front()).filename().native(),
                    effect_name(scenario.faults.front().effect));
    scenario.directory = scenario.workdir = fs::current_path();
    scenario.run = arguments.program;
    scenario.callers_streams = true;
    scenario.baseline = false;
    scenario.timeout = arguments.timeout.empty()
                           ? forever
                           : scenario::parse_duration_option("--timeout", arguments.timeout);
    if (std::ranges::any_of(scenario.faults, [](const auto& fault) { return fault.timing.last; })) {
        throw UsageError(
            "nth=last needs a run without faults first, and --inject runs its command once: write "
            "a scenario");
    }
    return scenario;
}

}  // namespace faultrun::cli
