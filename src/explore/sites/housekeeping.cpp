#include "explore/sites/housekeeping.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "model/launch.hpp"
#include "sys/files.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

struct Runtime {
    std::string_view program;  // Its executable's name, without a version.
    std::string_view code;     // How the names of the files that it loads end.
    std::array<int, 2> signals{};
};

constexpr std::array<Runtime, 7> runtimes{{
    {"python", ".py .pyc .pth pyvenv.cfg"},
    {"node", ".js .mjs .cjs .node package.json", {SIGUSR1, SIGWINCH}},
    {"java", ".jar .class .java", {SIGUSR2, SIGHUP}},
    {"perl", ".pl .pm"},
    {"ruby", ".rb"},
    {"bash", ".sh"},
    {"dash", ".sh"},
}};

// Programs that only report something. A library may run one to learn about the machine.
constexpr std::string_view reporting_tools =
    "arch basename date dirname env expr false file getconf hostname id ldconfig locale "
    "lsb_release "
    "lscpu nproc pwd readlink realpath sleep stty test tput true uname which whoami";
constexpr std::string_view file_tools =
    "awk cat chmod cmp cp cut diff du echo find gawk grep head kill ln ls mawk mkdir mkfifo mktemp "
    "mv printf ps rm rmdir sed seq sort stat tail tee timeout touch tr uniq wc xargs";

bool is_listed(std::string_view names, std::string_view name) {
    return sys::contains(sys::split(names, ' '), name);
}

const Runtime* runtime_of(const CallSite& site) {
    const std::string name = site.program.substr(0, site.program.find_first_of("0123456789"));
    const auto* found =
        std::ranges::find(runtimes, name == "nodejs" ? "node" : name, &Runtime::program);
    return found == runtimes.end() ? nullptr : found;
}

bool loads_code(const CallSite& site) {
    if (site.target.find("__pycache__") != std::string::npos) return true;
    if (site.changes || site.stream >= 0) return false;
    if (sys::contains(site.target, "node_modules/") || sys::contains(site.target, "/lib/python"))
        return true;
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

bool starts_java_thread(const CallSite& site) {
    return has_function(site.stack, "java.lang.Thread.start0") ||
           has_function(site.stack, "JVM_StartThread");
}

// Java's locks all wait inside the JVM, so any other futex is the C library's.
bool is_jvm_work(const CallSite& site) {
    const auto& frames = site.stack.frames;
    const bool in_java = !frames.empty() && frames.front().language == Language::java;
    return site.by_jvm || (in_java && (site.syscall == "futex" ||
                                       has_function(site.stack, model::java_class_loading)));
}

// The parts of Python's library that keep its books, and the test runners.
bool is_python_bookkeeping(const CallSite& site) {
    constexpr std::array parts{"multiprocessing/resource_",
                               "multiprocessing/reduction.py",
                               "multiprocessing/forkserver.py",
                               "multiprocessing/heap.py",
                               "multiprocessing/util.py",
                               "/linecache.py",
                               "/platform.py",
                               "/_pytest/",
                               "/pluggy/",
                               "/coverage/"};
    const Frame* own = own_frame(site.stack);
    bool is_inner = true;
    for (const Frame& frame : frames_since_fork(site.stack)) {
        // pytest captures a test's output in files that have no name.
        if (sys::contains(frame.file, "/_pytest/") && site.target.ends_with("/#*")) return true;
        is_inner = is_inner && &frame != own;
        const auto is_in = [&](const char* part) { return sys::contains(frame.file, part); };
        if (is_inner &&
            (std::ranges::any_of(parts, is_in) || frame.function == "_get_default_tempdir"))
            return true;
    }
    return false;
}

// With none of the user's code on the stack, only a main thread's event loop waits on its behalf.
bool is_runtime_scheduling(const CallSite& site) {
    if (site.family != sys::Family::wait && site.family != sys::Family::thread) return false;
    if (site.has_goroutines) return true;
    // JavaScript takes no locks and starts no pool: V8 and libuv do, beneath whichever line runs.
    const Frame* own = own_frame(site.stack);
    if ((own != nullptr && own->language != model::Language::javascript) ||
        starts_java_thread(site))
        return false;
    const Frame* frame = leading_frame(site.stack);
    if (site.family == sys::Family::thread) return frame == nullptr || !frame->is_python();
    return !site.main_thread || site.syscall == "futex";
}

// A script that runs nothing but such tools is itself the program.
bool is_driver(const SiteMap& map, const CallSite& site) {
    if (!is_shell_tool(site.program) || !map.has_real_program()) return false;
    return (map.is_script() && site.run_by_shell) || is_listed(reporting_tools, site.program);
}

bool is_in_project(const std::string& path, const model::Scenario& scenario) {
    return scenario.directory != "/" && sys::is_beneath(path, scenario.directory);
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
    return std::ranges::any_of(words, [&](const std::string& word) {
        std::string named = word.substr(std::min(word.find('/'), word.size()));
        while (named.ends_with('/') || named.ends_with('"') || named.ends_with('\''))
            named.pop_back();
        return !named.empty() && (path == named || path.starts_with(named + '/'));
    });
}

}  // namespace

bool is_shell_tool(std::string_view program) {
    return is_shell(program) || is_listed(reporting_tools, program) ||
           is_listed(file_tools, program);
}

bool is_housekeeping(const SiteMap& map, std::size_t index, const model::Scenario& scenario) {
    const CallSite& site = map.sites()[index];
    if (site.family == sys::Family::none) return false;
    if (is_driver(map, site) || is_jvm_work(site) || is_python_bookkeeping(site) ||
        is_runtime_scheduling(site))
        return true;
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
    return !site.changes && !is_named(site.target, scenario) &&
           !is_in_project(site.target, scenario);
}

bool changes_original(const CallSite& site, const model::Scenario& scenario) {
    if (!site.changes || site.stream >= 0) return false;
    const auto leads_there = [&](const model::CarriedFile& link) {
        return covers(sys::glob_escape(link.destination), site);
    };
    if (std::ranges::any_of(scenario.links, leads_there)) return true;
    if (!scenario.workdir.empty() || !is_in_project(site.target, scenario)) return false;
    // The scenario's folder may be the temporary one, or hold it.
    const std::filesystem::path temporary = std::filesystem::temp_directory_path();
    const bool is_scratch =
        sys::is_beneath(site.target, temporary) && !sys::is_beneath(scenario.directory, temporary);
    return !is_scratch && !is_named(site.target, scenario);
}

bool is_in_pytest(const CallSite& site) {
    return std::ranges::any_of(site.stack.frames,
                               [](const Frame& it) { return sys::contains(it.file, "/_pytest/"); });
}

bool is_reserved(const CallSite& site, int signal) {
    const Runtime* runtime = runtime_of(site);
    return site.has_goroutines || (runtime != nullptr && sys::contains(runtime->signals, signal));
}

}  // namespace faultrun::explore
