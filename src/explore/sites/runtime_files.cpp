#include "explore/sites/runtime_files.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

struct Runtime {
    std::string_view program;  // How its executable's name begins.
    std::string_view code;     // How the names of the files that it loads end.
    int signal = 0;
};

constexpr std::array<Runtime, 7> runtimes{{
    {"python", ".py .pyc .pth pyvenv.cfg"},
    {"node", ".js .mjs .cjs .node package.json", SIGUSR1},
    {"java", ".jar .class .java", SIGUSR2},
    {"perl", ".pl .pm"},
    {"ruby", ".rb"},
    {"bash", ".sh"},
    {"dash", ".sh"},
}};

const Runtime* runtime_of(const CallSite& site) {
    const auto* found = std::ranges::find_if(
        runtimes, [&](const Runtime& it) { return site.program.starts_with(it.program); });
    return found == runtimes.end() ? nullptr : found;
}

bool loads_code(const CallSite& site) {
    if (site.target.find("__pycache__") != std::string::npos) return true;
    if (site.changes || site.stream >= 0) return false;
    const std::string_view name = std::string_view(site.target).substr(site.target.rfind('/') + 1);
    if (name == site.started_as) return true;
    const Runtime* runtime = runtime_of(site);
    return runtime != nullptr &&
           std::ranges::any_of(sys::split(runtime->code, ' '),
                               [&](std::string_view ending) { return name.ends_with(ending); });
}

// A module's own top-level code may do the program's real work, but a library's does not.
bool is_importing(const CallSite& site) {
    for (const model::Frame& frame : site.stack.frames) {
        if (frame.file.starts_with("<frozen importlib")) return true;
        if (!frame.runtime && frame.file.find("-packages/") == std::string::npos) break;
    }
    return false;
}

// Whether the command, its input or its variables lead to a file outside the run directory.
bool is_named(const std::string& path, const model::Scenario& scenario) {
    std::vector<std::string> words;
    if (const auto* argv = std::get_if<model::Argv>(&scenario.run)) {
        words.assign(argv->begin() + 1, argv->end());
    } else {
        for (const auto word : sys::split(std::get<model::ShellCommand>(scenario.run).text, ' '))
            words.emplace_back(word);
    }
    for (const auto& variable : scenario.env) words.push_back(variable.second);
    words.push_back(scenario.directory);
    return std::ranges::any_of(words, [&](const std::string& word) {
        std::string named = word.substr(std::min(word.find('/'), word.size()));
        while (named.ends_with('/') || named.ends_with('"') || named.ends_with('\''))
            named.pop_back();
        return !named.empty() && (path == named || path.starts_with(named + '/'));
    });
}

}  // namespace

bool is_housekeeping(const CallSite& site, const model::Scenario& scenario) {
    if (site.reach == CallSite::Reach::same_process || site.kind == CallSite::Kind::other)
        return true;
    if (is_importing(site)) return true;
    if (site.kind != CallSite::Kind::file && site.kind != CallSite::Kind::directory) return false;
    if (loads_code(site)) return true;
    if (!site.target.starts_with('/') || site.stream >= 0) return false;
    if (site.target.starts_with("/proc/") || site.target.starts_with("/sys/") ||
        site.target.starts_with("/dev/")) {
        return true;
    }
    return !site.changes && !is_named(site.target, scenario);
}

bool is_reserved(const CallSite& site, int signal) {
    const Runtime* runtime = runtime_of(site);
    return runtime != nullptr && runtime->signal == signal;
}

}  // namespace faultrun::explore
