#include "run/steps/command.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "sys/text.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;
using Environment = std::map<std::string, std::string>;

struct Word {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string text;
    bool plain = true;  // Nothing in it is left for a shell to do.
};

// Reads the word at `at`. Nothing if it holds an operator, a substitution or an open quote.
std::optional<Word> read_word(std::string_view text, std::size_t at) {
    Word word{.begin = at};
    char quote = 0;
    for (; at < text.size() && (quote != 0 || (text[at] != ' ' && text[at] != '\t')); ++at) {
        const char c = text[at];
        const auto is_one_of = [c](std::string_view set) { return set.find(c) != set.npos; };
        if (c == quote || (quote == 0 && is_one_of("'\""))) {
            quote = quote == 0 ? c : '\0';
            continue;
        }
        if (quote != '\'') {
            if (c == '`' || text.substr(at).starts_with("$(")) return std::nullopt;
            const bool duplicates =
                c == '&' && at > 0 && (text[at - 1] == '>' || text[at - 1] == '<');
            if (quote == 0 && is_one_of(";|&()\n") && !duplicates) return std::nullopt;
            if (is_one_of(quote == 0 ? "$\\*?[~<>#" : "$\\")) word.plain = false;
            if (c == '\\') ++at;
        }
        word.text += c;
    }
    word.end = std::min(at, text.size());
    return quote == 0 ? std::optional(word) : std::nullopt;
}

bool belongs_to_shell(std::string_view name) {
    constexpr std::string_view names =
        " ! . : [ { alias break case cd command continue echo eval exec exit export false for "
        "getopts "
        "hash if kill local printf pwd read readonly return set shift test times trap true type "
        "ulimit umask unalias unset until wait while ";
    return names.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

fs::path own_folder() {
    return fs::read_symlink("/proc/self/exe").parent_path();
}

bool has_own_folder(const std::string& path) {
    const fs::path own = own_folder();
    std::error_code ignored;
    return std::ranges::any_of(sys::split(path, ':'), [&](std::string_view folder) {
        return folder.starts_with('/') && fs::equivalent(folder, own, ignored);
    });
}

Environment environment_of(const Scenario& scenario, const fs::path& directory) {
    Environment environment;
    for (const auto& [name, value] : inherited_environment()) environment.emplace(name, value);
    if (!scenario.callers_streams) environment["PWD"] = directory;
    if (const auto user = sys::find_user(scenario.user)) {
        environment["HOME"] = user->home;
        environment["USER"] = environment["LOGNAME"] = user->name;
    }
    for (const auto& [name, value] : scenario.env) environment[name] = value;
    for (const auto& [name, value] : scenario.matrix) environment[name] = value;
    environment["SCENARIO_DIR"] = scenario.directory;
    return environment;
}

std::string search_path(const Environment& environment) {
    const auto found = environment.find("PATH");
    return found != environment.end() ? found->second : "/usr/local/bin:/usr/bin:/bin";
}

std::vector<std::string> flattened(const Environment& environment) {
    std::vector<std::string> list;
    list.reserve(environment.size());
    for (const auto& [name, value] : environment) list.push_back(fmt::format("{}={}", name, value));
    return list;
}

std::string find_program(const std::string& name, const Scenario& scenario,
                         const fs::path& directory) {
    std::vector<fs::path> candidates;
    const bool bare = name.find('/') == std::string::npos;
    if (bare) {
        const std::string path = search_path(environment_of(scenario, directory));
        // Installed in /usr/bin, faultrun must not put that before a virtualenv.
        if (name.starts_with("faultrun") || !has_own_folder(path))
            candidates.push_back(own_folder() / name);
        for (const auto folder : sys::split(path, ':'))
            candidates.push_back(directory / folder / name);
    } else {
        candidates = {directory / name, fs::path(scenario.directory) / name};
    }
    std::error_code ignored;
    std::erase_if(candidates,
                  [&](const fs::path& file) { return !fs::is_regular_file(file, ignored); });
    for (const fs::path& file : candidates) {
        if (::access(file.c_str(), X_OK) == 0) return file;
    }
    if (!candidates.empty()) {
        throw std::runtime_error(
            fmt::format("the program '{}' is not executable: try chmod +x", name));
    }
    const char* where = bare                    ? " beside faultrun or on PATH"
                        : name.starts_with('/') ? ""
                                                : " in the run directory or beside the scenario";
    const bool is_near =
        bare && (fs::is_regular_file(directory / name, ignored) ||
                 fs::is_regular_file(fs::path(scenario.directory) / name, ignored));
    throw std::runtime_error(fmt::format("cannot find the program '{}'{}{}", name, where,
                                         is_near ? ": did you mean './" + name + "'?" : ""));
}

}  // namespace

model::Variables inherited_environment() {
    model::Variables variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const auto equals = text.find('=');
        if (equals != text.npos)
            variables.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    }
    return variables;
}

std::vector<std::string> shell_environment(const Scenario& scenario, const fs::path& directory) {
    Environment environment = environment_of(scenario, directory);
    const std::string path = search_path(environment);
    if (!has_own_folder(path)) environment["PATH"] = own_folder().native() + ':' + path;
    return flattened(environment);
}

std::optional<SimpleCommand> as_simple_command(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
    std::vector<Word> words;
    for (std::size_t at = 0; (at = text.find_first_not_of(" \t", at)) != text.npos;) {
        const auto word = read_word(text, at);
        if (!word) return std::nullopt;
        words.push_back(*word);
        at = word->end;
    }
    static const re2::RE2 assignment("^[A-Za-z_][A-Za-z_0-9]*=");
    const auto name = std::ranges::find_if(words, [&](const Word& word) {
        return !re2::RE2::PartialMatch({&text[word.begin], word.end - word.begin}, assignment);
    });
    if (name == words.end() || belongs_to_shell(name->text) || name->text.starts_with('#')) {
        return std::nullopt;
    }
    SimpleCommand command{name->begin, name->end};
    // An assignment may be to PATH.
    if (name->plain && (name == words.begin() || name->text.find('/') != text.npos)) {
        command.name = name->text;
    }
    if (name == words.begin() && std::ranges::all_of(words, &Word::plain)) {
        command.argv.emplace();
        for (const Word& word : words) command.argv->push_back(word.text);
    }
    return command;
}

Command command_of(const Scenario& scenario, const fs::path& directory) {
    const std::optional<sys::User> user = sys::find_user(scenario.user);
    const auto direct = [&](const model::Argv& argv) {
        const std::string file = find_program(argv.at(0), scenario, directory);
        Command command{file, argv, flattened(environment_of(scenario, directory)), file, user};
        // Programs find their own files through argv[0], which must therefore lead to them.
        const bool moved = argv[0].find('/') != std::string::npos && file != directory / argv[0];
        if (moved) command.argv[0] = file;
        return command;
    };
    if (const auto* argv = std::get_if<model::Argv>(&scenario.run)) return direct(*argv);

    std::string text = std::get<model::ShellCommand>(scenario.run).text;
    std::string program = "/bin/sh";
    if (const auto simple = as_simple_command(text)) {
        if (simple->argv) return direct(*simple->argv);
        if (simple->name) {
            program = find_program(*simple->name, scenario, directory);
            text.replace(simple->name_begin, simple->name_end - simple->name_begin,
                         sys::shell_quote(program));
        }
        text.insert(simple->name_begin, "exec ");
    }
    return {"/bin/sh", {"sh", "-c", text}, shell_environment(scenario, directory), program, user};
}

}  // namespace faultrun::run
