#include "cli/share.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "report/merge/parts.hpp"
#include "scenario/write.hpp"
#include "sys/hash.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

// Each machine may have its checkout somewhere else, so no folder's name goes in.
std::string bare_command_text(const Arguments& arguments) {
    std::string text;
    for (const std::string& word : arguments.program)
        text += std::filesystem::path(word).filename().native() + '\n';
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

report::Json parts_json(const Arguments& arguments, const std::vector<Scenario>& scenarios) {
    const bool explores = arguments.command == Arguments::Command::explore;
    std::set<std::string> allowed;
    for (const std::string& outcome : arguments.allowed) allowed.insert(sys::lower(outcome));
    const std::string work =
        fmt::format("{} {} {} {} {}\n{}", explores, arguments.repeat, arguments.depth.value_or(1),
                    arguments.everything, fmt::join(allowed, ","),
                    explores && !arguments.program.empty() ? bare_command_text(arguments)
                                                           : scenarios_text(scenarios));
    const report::Share share{arguments.partition.index, arguments.partition.count,
                              sys::hash_text(work).substr(0, 12)};
    return report::Json::array({share.json()});
}

}  // namespace faultrun::cli
