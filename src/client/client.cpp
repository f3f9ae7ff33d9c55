// The public API is implemented by running the faultrun program. The engine forks and waits for any
// child, which is only safe in a process that has no other threads or children.

#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "client/hidden_child.hpp"
#include "faultrun/faultrun.hpp"
#include "sys/text.hpp"

namespace faultrun {

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int bad_usage = 2;
constexpr int known_format = 1;

fs::path find_program(const fs::path& name) {
    if (name.has_parent_path()) return fs::absolute(name);
    const char* search_path = std::getenv("PATH");
    for (const auto folder : sys::split(search_path != nullptr ? search_path : "/usr/bin", ':')) {
        fs::path file = fs::absolute(folder / name);
        std::error_code ignored;
        if (fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0) return file;
    }
    throw Error("there is no program '" + sys::printable(name.native()) + "' on PATH");
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
    std::vector<std::string> variables;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string variable = *entry;
        if (!added.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
    }
    for (const auto& [name, value] : added) {
        variables.push_back(std::string(name).append("=").append(value));
        if (name.empty() || name.find('=') != name.npos || variables.back().find('\0') != name.npos)
            throw Mistake("'" + sys::printable(name) + "' cannot be put in the environment");
    }
    return variables;
}

client::ProcessResult call(const Options& options, const std::vector<std::string>& args) {
    std::vector<std::string> argv{options.program, "--out", options.out};
    argv.insert(argv.end(), args.begin(), args.end());
    try {
        client::ProcessResult child = client::run_hidden(argv, environment_with(options.env));
        if (child.exit == sys::Exit{.code = bad_usage})
            throw Mistake(std::string(sys::trim(child.err)));
        return child;
    } catch (const std::system_error& error) {
        throw Error("cannot run " + sys::printable(options.program.native()) + ": " + error.what());
    }
}

[[noreturn]] void throw_no_result(const client::ProcessResult& child) {
    throw Error(std::string(
        sys::trim("faultrun gave no result (" + child.exit.describe() + ")\n" + child.err)));
}

std::string text_at(const Json& object, const char* key) {
    return object.contains(key) && !object[key].is_null() ? object[key].get<std::string>() : "";
}

Run run_of(const Json& json) {
    const Json& exit = json.at("exit");
    return {
        .name = json.at("name").get<std::string>(),
        .verdict = json.at("verdict").get<std::string>(),
        .outcome = text_at(json, "outcome"),
        .signature = text_at(json, "signature"),
        .exit_code = exit.contains("code") ? std::optional(exit["code"].get<int>()) : std::nullopt,
        .signal = text_at(exit, "signal"),
        .report = json.at("report").get<std::string>(),
        .json = json.dump(2)};
}

}  // namespace

Scenario::Scenario(fs::path path, Options options)
    : path_(std::move(path)), options_(std::move(options)) {}

Scenario Scenario::load(const fs::path& path, Options options) {
    if (path.empty() || options.out.empty())
        throw Mistake("the paths of the scenario and of its reports must not be empty");
    // An absolute path also cannot be mistaken for a subcommand or an option.
    options.out = fs::absolute(options.out);
    options.program = find_program(options.program);
    Scenario scenario(fs::absolute(path), std::move(options));
    const client::ProcessResult child = call(scenario.options_, {"validate", scenario.path_});
    if (child.exit != sys::Exit{}) throw_no_result(child);
    return scenario;
}

Result Scenario::run() const {
    std::vector<std::string> args{path_,      "--json",
                                  "--jobs",   std::to_string(options_.jobs),
                                  "--repeat", std::to_string(options_.repeat)};
    if (options_.seed) args.insert(args.end(), {"--seed", std::to_string(*options_.seed)});
    const client::ProcessResult child = call(options_, args);

    Result result{.passed = child.exit == sys::Exit{}, .text = child.err};
    try {
        const Json summary = Json::parse(child.out);
        if (summary.at("format") != known_format)
            throw Error("this faultrun program writes a newer format than the library reads");
        if (summary.contains("unfinished")) throw_no_result(child);
        for (const Json& run : summary.at("runs")) result.runs.push_back(run_of(run));
    } catch (const Json::exception&) {
        throw_no_result(child);
    }
    if (result.runs.empty()) throw_no_result(child);
    return result;
}

}  // namespace faultrun
