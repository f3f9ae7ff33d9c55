#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <set>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "report/report.hpp"
#include "run/batch/runner.hpp"
#include "scenario/load.hpp"
#include "story/story.hpp"
#include "sys/text.hpp"
#include "trace/core/tracing_errors.hpp"

namespace faultrun::cli {

namespace {

namespace fs = std::filesystem;

sys::Exit wait_for(pid_t child) {
    int raw = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &raw, 0)) < 0)
        sys::throw_errno("cannot start a process");
    return sys::WaitStatus(raw).exit();
}

// Runs are made there, and scenarios bring or build programs.
void try_temporary_folder() try {
    const sys::TempFolder folder;
    const fs::path script = folder.path() / "script";
    sys::replace_file(script, "#!/bin/sh\n");
    fs::permissions(script, fs::perms::owner_all);
    const pid_t child = ::fork();
    if (child == 0) {
        ::execl(script.c_str(), script.c_str(), nullptr);
        ::_exit(errno);
    }
    if (const sys::Exit exit = wait_for(child); exit != sys::Exit{}) {
        throw std::runtime_error(
            fmt::format("cannot run a program in {}: {}", folder.path().parent_path().native(),
                        exit.signal != 0 ? exit.describe() : std::strerror(exit.code)));
    }
} catch (const std::exception& failure) {
    throw std::runtime_error(
        std::string(failure.what()) +
        ". Set TMPDIR to a folder that you can write to, and that is not mounted noexec");
}

void try_injection() try {
    const auto scenarios = scenario::load_text(R"(
run: echo kept > out.txt; echo lost >> out.txt || exit 7
timeout: 20s
faults: [{inject: ENOSPC, path: out.txt, nth: 2}]
expect: {outcome: clean-failure, exit: 7, invariant: 'read -r line < out.txt && test $line = kept'}
)",
                                               "/doctor.yaml", {});
    const sys::Interrupts interrupts(sys::Interrupts::terminal);
    run::Runner runner({});
    std::string problem;
    runner.add(scenarios.at(0), [&](const run::Result& result) {
        if (result.judgement.verdict == judge::Verdict::pass) return;
        problem = result.observation.error.empty()
                      ? story::headline({result.scenario, result.observation, result.baseline,
                                         result.judgement})
                      : result.observation.error;
    });
    runner.drain(interrupts);
    if (!problem.empty()) throw std::runtime_error(problem);
} catch (const std::exception& failure) {
    throw std::runtime_error(fmt::format(
        "a run went wrong: {}. {}", failure.what(),
        trace::restrictions().filtered
            ? "This process has a seccomp profile: try Docker's default one, or none"
            : "Check that /bin/sh works, and that `ulimit -a` leaves room for a few processes"));
}

struct Need {
    std::string_view name;
    std::string_view text;
    void (*attempt)();
    std::string_view after;    ///< The needs without which it cannot be tried.
    bool is_optional = false;  ///< Only some faults need it.
};

constexpr auto all_needs = std::to_array<Need>({
    {"ptrace", "tracing a child", probes::tracing},
    {"seccomp", "stopping it with a seccomp filter", probes::filter_stop, "ptrace"},
    {"call-info", "asking the kernel what call it makes", probes::call_info, "seccomp"},
    {"memory", "reading and writing its memory", probes::memory, "seccomp"},
    {"proc", "seeing its descriptors in /proc", probes::proc_entries, "seccomp"},
    {"temp", "running a program from a temporary folder", try_temporary_folder},
    {"injection", "failing a shell's write, and judging the run", try_injection,
     "call-info memory proc temp"},
    {"drop-both", "dropping a connection's packets both ways", probes::dropping_both_ways, "",
     true},
    {"drop-in", "dropping those that come in", probes::dropping_incoming, "", true},
    {"drop-udp", "dropping a peer's datagrams", probes::dropping_datagrams, "", true},
});

// In a process of its own, since some profiles kill for a call that they deny. run::Forked would
// not do: it relies on /proc, which is among the things to try.
std::string lack_of(const Need& need) {
    sys::Pipe pipe = sys::make_pipe();
    const pid_t child = ::fork();
    if (child == 0) {
        try {
            need.attempt();
        } catch (const std::exception& failure) {
            ::_exit(::write(pipe.write.get(), failure.what(), std::strlen(failure.what())) < 0);
        }
        ::_exit(0);
    }
    const sys::Exit exit = wait_for(child);
    if (exit != sys::Exit{}) {
        return fmt::format(
            "the attempt ended early: {}{}", exit.describe(),
            exit.signal == SIGSYS
                ? ". " + trace::allow_in_profile("ptrace, seccomp and process_vm_readv")
                : "");
    }
    sys::set_nonblocking(pipe.read.get());
    std::array<char, PIPE_BUF> text{};
    const ssize_t size = ::read(pipe.read.get(), text.data(), text.size());
    return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

int doctor(const Arguments& arguments) {
    // If our parent left it ignored, no child could be waited for.
    std::signal(SIGCHLD, SIG_DFL);
    Console console(arguments.json ? STDERR_FILENO : STDOUT_FILENO);
    std::set<std::string_view> met;
    report::Diagnosis diagnosis;
    for (const Need& need : all_needs) {
        const bool can_try = std::ranges::all_of(sys::split(need.after, ' '),
                                                 [&](auto name) { return met.contains(name); });
        const std::string lack = can_try ? lack_of(need) : "";
        const char* without = need.is_optional ? "limited" : "failed";
        const char* result = !can_try ? "skipped" : lack.empty() ? "ok" : without;
        if ((can_try && lack.empty()) || need.is_optional) met.insert(need.name);
        diagnosis.checks.push_back({std::string(need.name), result, lack});
        console.say(fmt::format("{:<8} {:<10} {}\n", result, need.name, need.text));
        if (!lack.empty()) console.say(fmt::format("{:<8} {}\n", "", sys::printable(lack)));
    }
    diagnosis.ok = met.size() == all_needs.size();
    console.print(diagnosis.ok ? "faultrun can work here.\n" : "faultrun cannot work here yet.\n");
    if (arguments.json) Console(STDOUT_FILENO).print(json_text(diagnosis));
    return diagnosis.ok ? 0 : exit_status(judge::Verdict::error);
}

}  // namespace

constexpr Command
    doctor_command{"doctor",
                   Operands::none,
                   doctor,
                   "Tries everything that faultrun needs of this machine, and a small injection.",
                   R"(
  faultrun doctor                             a line for each need, and a remedy for each lack
  faultrun doctor --json                      the same for a script)",
                   "0 faultrun can work here, 4 it cannot."};

}  // namespace faultrun::cli
