#include "run/helpers/workload.hpp"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "run/helpers/process_tree.hpp"
#include "run/observers/activity.hpp"
#include "run/steps/subreaper.hpp"
#include "run/steps/untraced.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

namespace {

constexpr Duration between_progress_checks = std::chrono::milliseconds(100);

bool has_output_trigger(const Fault& fault) {
    const auto is_output = [](const std::optional<Trigger>& trigger) {
        return trigger && std::holds_alternative<OutputTrigger>(*trigger);
    };
    return is_output(fault.timing.after) || is_output(fault.timing.until);
}

// A shell has two statuses for a command that it cannot run. An interpreter that lacks its script
// has none of its own.
bool could_not_start(const std::string& workload, const sys::Exit& exit,
                     const std::filesystem::path& directory) {
    if (exit.code == 126 || exit.code == 127) return true;
    static const re2::RE2 runs_script(R"((?:\S*/)?(?:(?:ba|da)?sh|python[0-9.]*|node|perl|ruby))");
    const auto simple = as_simple_command(workload);
    if (exit.code == 0 || !simple || !simple->argv || simple->argv->size() < 2) return false;
    const Argv& argv = *simple->argv;
    return re2::RE2::FullMatch(argv[0], runs_script) && argv[1].find('.') != std::string::npos &&
           !argv[1].starts_with('-') && !std::filesystem::exists(directory / argv[1]);
}

}  // namespace

Observation keep_workload(const Scenario& scenario, const ShellSetting& shell, Time deadline,
                          const std::filesystem::path& stdout_file, const Channel& tracer) {
    const sys::Interrupts interrupts;
    const Subreaper subreaper;
    const sys::Fd whole = sys::open_file(stdout_file, O_WRONLY | O_CREAT | O_TRUNC);
    Drain out(sys::captured_end_bytes);
    Drain err(sys::captured_end_bytes);
    HelperRecord record{.events = {{Clock::now().time_since_epoch()}}};
    const pid_t pid = start_untraced(shell.command(scenario.workload), shell.directory, "/dev/null",
                                     out.write_end(), err.write_end());
    if (shell.user) sys::share_ids_with(*shell.user);

    const bool is_watched = std::ranges::any_of(scenario.faults, has_output_trigger);
    bool printed = false;
    const auto pump = [&](Drain& drain, int stream) {
        static_assert(Drain::piece_bytes <= Message::longest_text);
        drain.pump([&](std::string_view piece) {
            printed = true;
            // A power cut at this line must find it among what has been printed.
            if (stream == STDOUT_FILENO)
                sys::write_all(whole.get(), piece, "the workload's output");
            if (is_watched) tracer.send({Message::Kind::output, stream, std::string(piece)});
        });
    };
    ProgressMeter meter;
    Time last_progress = Clock::now();
    for (Time next_sample = last_progress + between_progress_checks; !record.exit;) {
        std::vector<pollfd> fds{{out.fd(), POLLIN, 0}, {err.fd(), POLLIN, 0}};
        interrupts.wait(fds, std::min(next_sample, deadline));
        std::optional<sys::Exit> exit;
        int raw = 0;
        for (pid_t ended = 0; (ended = ::waitpid(-1, &raw, WNOHANG)) > 0;) {
            if (ended == pid) exit = sys::WaitStatus(raw).exit();
        }
        pump(out, STDOUT_FILENO);
        pump(err, STDERR_FILENO);
        const bool samples = Clock::now() >= next_sample;
        const bool advanced = samples && (meter.has_advanced() || std::exchange(printed, false));
        // At the deadline the server is killed, and what the workload does then says nothing.
        const Time now = Clock::now();
        if (now >= deadline) break;
        record.exit = exit;
        if (!samples) continue;
        next_sample = now + between_progress_checks;
        if (advanced) last_progress = now;
        const bool stuck = now - last_progress >= last_stretch(scenario);
        if (std::exchange(record.stuck, stuck) != stuck)
            tracer.send({Message::Kind::stuck, stuck ? 1 : 0});
    }

    record.stuck = record.stuck && !record.exit;
    record.events.push_back({Clock::now().time_since_epoch(),
                             record.exit ? HelperEvent::Kind::ended : HelperEvent::Kind::stopped,
                             record.exit ? 0 : SIGKILL, record.exit.value_or(sys::Exit{})});
    record.printed = {out.ends().text(), err.ends().text()};
    Observation result{.workload = record};
    if (record.exit && could_not_start(scenario.workload, *record.exit, shell.directory)) {
        result.error = with_output("the workload cannot start: " + record.exit->describe(),
                                   record.printed.out + record.printed.err);
    }
    return result;
}

}  // namespace faultrun::run
