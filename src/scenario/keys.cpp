#include "scenario/keys.hpp"

#include <algorithm>

#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using enum Count;
using S = Shape;

template <std::size_t... sizes>
constexpr auto join(const std::array<Key, sizes>&... parts) {
    std::array<Key, (sizes + ...)> all{};
    auto* next = all.begin();
    ((next = std::copy(parts.begin(), parts.end(), next)), ...);
    return all;
}

// clang-format off
constexpr auto scenario_table = std::to_array<Key>({
    {"name",        S::text,      optional, "Names the run in reports."},
    {"description", S::text,      optional, "Says in reports what the scenario is about."},
    {"run",         S::command,   one,      "The program: a list of arguments, or a shell command."},
    {"files",       S::text,      list,     "Files, folders and globs to copy into the run directory."},
    {"workdir",     S::text,      optional, "An existing folder to run in, instead of a fresh one."},
    {"build",       S::shell,     optional, "Runs once; every run gets a copy of what it makes."},
    {"setup",       S::shell,     optional, "Runs before each run."},
    {"teardown",    S::shell,     optional, "Runs after each run."},
    {"env",         S::variables, optional, "Variables to add to the environment."},
    {"stdin",       S::text,      one,      "The file that the program reads as its input."},
    {"stdout",      S::text,      one,      "A file for the program's output, instead of a pipe."},
    {"stderr",      S::text,      one,      "A file for the program's errors, instead of a pipe."},
    {"timeout",     S::duration_or_forever, optional, "How long the program may run."},
    {"seed",        S::integer,   optional, "Fixes the draws of 'probability'."},
    {"matrix",      S::matrix,    optional, "Lists of values: one run for each combination."},
    {"success",     S::status,    names,    "The exit statuses by which the program claims success."},
    {"baseline",    S::boolean,   optional, "Whether a run that does not survive is tried without faults."},
    {"faults",      S::fault,     list,     "What to inject, where and when."},
    {"expect",      S::expect,    optional, "What must come of it."},
});

constexpr auto inject_table = std::to_array<Key>({
    {"inject",  S::fault_name, one, "An errno, or the name of another fault."},
});

constexpr auto option_table = std::to_array<Key>({
    {"bytes",   S::size,     one, "For short, the bytes to move; for disk-full, the bytes still free."},
    {"for",     S::duration_or_forever, one, "How long the call is held back."},
    {"signal",  S::signal,   one, "The signal to send."},
    {"target",  S::target,   one, "Who gets the signal."},
    {"blocked", S::duration, one, "Counts only calls that have been blocked this long."},
});

constexpr auto selector_table = std::to_array<Key>({
    {"call",    S::family,     names, "Families of calls."},
    {"syscall", S::syscall,    names, "System calls by their exact names."},
    {"path",    S::text,       one,   "A glob on the file that the call acts on."},
    {"fd",      S::descriptor, names, "Standard streams by name, or descriptors by number."},
    {"kind",    S::kind,       one,   "What the call acts on."},
    {"address", S::text,       one,   "A socket's peer: HOST:PORT or unix:GLOB."},
    {"process", S::text,       one,   "The calling process, by lineage."},
    {"program", S::text,       one,   "A glob on the base name of the caller's executable."},
    {"thread",  S::text,       one,   "main, other, or a glob on the calling thread's name."},
    {"stack",   S::text,       one,   "A glob on the function or the file of some frame."},
});

constexpr auto timing_table = std::to_array<Key>({
    {"nth",         S::count_or_last,    one, "The first matching call to hit."},
    {"times",       S::count_or_forever, one, "How many matching calls to hit."},
    {"probability", S::probability,      one, "The chance that a matching call is hit."},
    {"after",       S::trigger,          one, "Waits for this before it counts calls."},
    {"until",       S::trigger,          one, "Ends the fault at this."},
});

constexpr auto moment_table = std::to_array<Key>({
    {"nth",    S::count,    one, "Met when this matching call has returned."},
    {"bytes",  S::size,     one, "Met when matching calls have moved this much."},
    {"output", S::regex,    one, "Met at a line of stdout or stderr that matches."},
    {"time",   S::duration, one, "Met this long after the program started. In until, +3s counts from the fault's start."},
});

constexpr auto expect_table = std::to_array<Key>({
    {"outcome",   S::outcome,          names, "The outcomes that pass."},
    {"exit",      S::status_or_signal, names, "The exit statuses and signals that pass."},
    {"stdout",    S::regex,            list,  "Regexes that must all be found in stdout."},
    {"stderr",    S::regex,            list,  "Regexes that must all be found in stderr."},
    {"check",     S::shell,            one,   "Must succeed whenever the program claims success."},
    {"invariant", S::shell,            one,   "Must succeed however the program ends."},
    {"grace",     S::duration,         one,   "How long descendants may outlive the program."},
});

// clang-format on

constexpr auto fault_table = join(inject_table, option_table, selector_table, timing_table);
constexpr auto trigger_table = join(selector_table, moment_table);

}  // namespace

std::span<const Key> keys(Level level) {
    switch (level) {
        case Level::scenario: return scenario_table;
        case Level::fault: return fault_table;
        case Level::trigger: return trigger_table;
        case Level::expect: return expect_table;
    }
    return {};
}

const Key* find_key(Level level, std::string_view name) {
    const std::string wanted = sys::lower(name);
    for (const Key& key : keys(level)) {
        if (key.name == wanted) return &key;
    }
    return nullptr;
}

std::span<const Key> option_keys() {
    return option_table;
}

bool is_foreign_key(std::string_view name) {
    return name == "$schema" || name.starts_with("x-") || name.starts_with("X-");
}

}  // namespace faultrun::scenario
