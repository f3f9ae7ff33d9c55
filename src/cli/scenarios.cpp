#include "cli/scenarios.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "explore/init/project.hpp"
#include "report/secrets.hpp"
#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "scenario/read/variables.hpp"
#include "scenario/write.hpp"
#include "sys/glob.hpp"
#include "sys/hash.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

namespace fs = std::filesystem;

// Hidden folders hold other tools' YAML, and the reports hold copies of what has just run.
std::vector<std::string> files_beneath(const fs::path& folder, const fs::path& reports) {
    std::vector<std::string> files;
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
        std::error_code error;
        const std::string extension = sys::lower(entry->path().extension().native());
        const bool holds_reports = fs::exists(entry->path() / "summary.json", error) &&
                                   fs::exists(entry->path() / "junit.xml", error);
        if (entry->path().filename().native().starts_with('.') || holds_reports ||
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

// A shell's glob lists files by the locale, and `find` as the disk has them.
void put_in_agreed_order(std::vector<Scenario>& scenarios) {
    std::map<std::string, std::string> places;
    for (const Scenario& scenario : scenarios) {
        if (!places.contains(scenario.file))
            places[scenario.file] = fs::absolute(scenario.file).lexically_normal();
    }
    std::ranges::stable_sort(scenarios, {}, [&](const Scenario& it) -> const std::string& {
        return places.at(it.file);
    });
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

std::vector<std::string> entries_for(const std::string& option,
                                     const std::vector<std::string>& paths) {
    std::vector<std::string> entries;
    for (const std::string& path : paths) {
        std::error_code error;
        const bool exists = fs::exists(path, error);
        if (!exists && !sys::has_wildcard(path) && !path.starts_with('!'))
            throw UsageError(fmt::format("{}: there is no {}", option, path));
        entries.push_back(scenario::escape_variables(exists ? sys::glob_escape(path) : path));
    }
    return entries;
}

bool runs_pytest(const Argv& command) {
    const Argv module{"-m", "pytest"};
    return fs::path(command.front()).filename().native().starts_with("pytest") ||
           std::search(command.begin(), command.end(), module.begin(), module.end()) !=
               command.end();
}

// pytest would find no tests in an empty folder.
scenario::Rewrite inputs_of(const Arguments& arguments) {
    if (!arguments.files.empty() || !arguments.links.empty() || !runs_pytest(arguments.program)) {
        return {.files = entries_for("--file", arguments.files),
                .links = entries_for("--link", arguments.links)};
    }
    explore::ProjectEntry project = explore::scan_project(fs::current_path());
    explore::link_hidden(project);
    const explore::Inputs all = explore::all_of_project(project);
    return {.files = entries_for("--file", all.files), .links = entries_for("--link", all.links)};
}

Scenario bare_command(const Arguments& arguments) {
    Scenario scenario;
    scenario.name = fs::path(arguments.program.front()).filename();
    scenario.directory = fs::current_path();
    scenario.run = arguments.program;
    const scenario::Rewrite rewrite = inputs_of(arguments);
    // The caller's shell has filled in its secrets, and the findings are to be committed.
    const model::Variables environment = run::inherited_environment();
    const std::string text =
        report::Secrets(scenario, environment).to_yaml(scenario, [&](const Scenario& it) {
            return to_yaml(it, rewrite);
        });
    Scenario loaded = scenario::load_text(text, scenario.directory + "/command", environment).at(0);
    loaded.file.clear();
    return loaded;
}

// Whether a matrix value that sets the two apart goes into their faults, and nowhere else.
bool differ_in_faults_only(const Scenario& a, const Scenario& b) {
    const auto program = [](const Scenario& it) {
        return std::tie(it.file, it.run, it.files, it.workdir, it.env, it.stdin_file,
                        it.stdout_file, it.stderr_file, it.success, it.links, it.services, it.ready,
                        it.stop, it.recover, it.user, it.excluded);
    };
    if (program(a) != program(b) || a.matrix.size() != b.matrix.size()) return false;
    const auto* shell = std::get_if<model::ShellCommand>(&a.run);
    const std::string scripts = a.build + a.setup + a.teardown + a.expect.check +
                                a.expect.invariant + (shell != nullptr ? shell->text : "");
    for (std::size_t i = 0; i < a.matrix.size(); ++i) {
        const std::string& name = a.matrix[i].first;
        const auto is_under = [&](const char* key) { return scenario::mentions(a, key, name); };
        const bool is_used =
            scenario::mentions(scripts, name) || !is_under("faults") ||
            std::ranges::any_of(std::array{"services", "ready", "workload", "recover"}, is_under);
        if (is_used && a.matrix[i] != b.matrix[i]) return false;
    }
    return !std::ranges::equal(a.faults, b.faults, {}, &model::Fault::text, &model::Fault::text);
}

// Each machine may have its checkout somewhere else, so no folder's name goes in.
std::string bare_command_text(const Arguments& arguments) {
    std::string text;
    for (const std::string& word : arguments.program)
        text += fs::path(word).filename().native() + '\n';
    return text;
}

std::string scenarios_text(const std::vector<Scenario>& scenarios) {
    std::string text;
    const scenario::Node* last = nullptr;
    for (const Scenario& scenario : scenarios) {
        // The names tell a matrix's runs apart, and writing out each would take long.
        if (std::exchange(last, scenario.source.get()) != scenario.source.get())
            text += sys::hash_text(scenario::to_yaml(scenario, {}));
        text += sys::replaced(scenario.name, scenario.directory, "") + '\n';
    }
    return text;
}

}  // namespace

std::vector<Scenario> load_scenarios(const Arguments& arguments) {
    const model::Variables environment = run::inherited_environment();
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
    if (arguments.partition.count > 1) put_in_agreed_order(scenarios);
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

std::vector<Scenario> programs_to_search(const Arguments& arguments) {
    if (!arguments.program.empty()) return {bare_command(arguments)};
    std::vector<Scenario> kept;
    for (Scenario& scenario : load_scenarios(arguments)) {
        const auto repeats = [&](const Scenario& it) {
            return differ_in_faults_only(it, scenario);
        };
        const auto same = std::ranges::find_if(kept, repeats);
        if (same == kept.end()) {
            kept.push_back(std::move(scenario));
        } else if (same->matrix.size() == 1) {
            // The search tries none of the faults that this part of the name tells apart.
            same->name = same->name.substr(0, same->name.rfind(" [" + same->matrix[0].first + '='));
        }
    }
    return kept;
}

std::vector<report::Partition> partitions_of(const Arguments& arguments,
                                             const std::vector<Scenario>& scenarios) {
    const bool explores = arguments.command == &explore_command;
    std::set<std::string> allowed;
    for (const std::string& outcome : arguments.allowed) allowed.insert(sys::lower(outcome));
    for (const std::string& words : arguments.only) allowed.insert("only " + words);
    for (const std::string& words : arguments.skip) allowed.insert("skip " + words);
    const std::string work =
        fmt::format("{} {} {} {} {}\n{}", explores, arguments.repeat, arguments.depth.value_or(1),
                    arguments.everything, fmt::join(allowed, ","),
                    explores && !arguments.program.empty() ? bare_command_text(arguments)
                                                           : scenarios_text(scenarios));
    return {
        {arguments.partition.index, arguments.partition.count, sys::hash_text(work).substr(0, 12)}};
}

fs::path report_folder(const Arguments& arguments) {
    const fs::path named = arguments.paths.front();
    return fs::is_regular_file(named) ? fs::absolute(named).parent_path() : named;
}

report::Run recorded_run(const fs::path& folder) {
    auto recorded = report::read_report(folder);
    if (!recorded) {
        const bool is_parent = fs::exists(folder / "summary.json");
        throw UsageError(fmt::format("{} has no report.json of faultrun's{}", folder.native(),
                                     is_parent ? ": name one of the folders in it" : ""));
    }
    if (!recorded->signature.empty()) return std::move(*recorded);
    throw UsageError(fmt::format("the run in {} could not be made, so there is nothing to replay",
                                 folder.native()));
}

}  // namespace faultrun::cli
