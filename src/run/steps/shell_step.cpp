#include "run/steps/shell_step.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "run/steps/subreaper.hpp"
#include "run/steps/untraced.hpp"
#include "sys/interrupts.hpp"
#include "sys/text.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t end_bytes = 8192;

}  // namespace

void ShellStep::keep(const std::string& command, const ShellSetting& setting, int excerpt,
                     int reports) {
    const sys::Interrupts interrupts;
    const Subreaper subreaper;
    Drain drain(end_bytes);
    const pid_t shell = start_untraced(setting.command(command), setting.directory, setting.input,
                                       drain.write_end(), drain.write_end());
    const auto send = [&](const Report& report) {
        drain.pump();
        sys::write_all(excerpt, run::excerpt(drain.ends()), "a shell step's output");
        sys::write_all(reports, trace::bytes_of(report), "a shell step's status");
    };
    for (Time deadline = Clock::now() + setting.limit;;) {
        std::vector<pollfd> fds{{drain.fd(), POLLIN, 0}};
        interrupts.wait(fds, deadline);
        drain.pump();
        std::optional<sys::Exit> exit;
        int raw = 0;
        pid_t ended = 0;
        while ((ended = ::waitpid(-1, &raw, WNOHANG)) > 0) {
            if (ended == shell) exit = sys::WaitStatus(raw).exit();
        }
        if (exit) {
            send({.exit = *exit, .left_processes = ended == 0});
            deadline = Time::max();
        }
        if (ended < 0) return;
        if (Clock::now() >= deadline) return send({.timed_out = true});
    }
}

ShellStep::ShellStep(const std::string& command, const ShellSetting& setting) {
    const sys::Fd excerpt(::memfd_create("excerpt", MFD_CLOEXEC));
    if (!excerpt) sys::throw_errno("memfd_create");
    sys::Pipe reports = sys::make_pipe();
    keeper_.emplace([&] {
        keep(command, setting, excerpt.get(), reports.write.get());
        return "";
    });
    reports.write.reset();

    const sys::Interrupts interrupts;
    std::vector<pollfd> fds{{reports.read.get(), POLLIN, 0}};
    for (Time deadline = Time::max(); fds[0].revents == 0;) {
        try {
            interrupts.wait(fds, deadline);
        } catch (const sys::Interrupted&) {
            if (setting.limit_when_interrupted == Duration{}) throw;
            deadline = std::min(deadline, Clock::now() + setting.limit_when_interrupted);
        }
        if (fds[0].revents == 0 && Clock::now() >= deadline) {
            report_.timed_out = true;
            return;
        }
    }
    Report report;
    if (::read(reports.read.get(), &report, sizeof report) != sizeof report) {
        keeper_->wait();
        throw std::runtime_error("a shell step ended without a status");
    }
    report_ = report;
    output_ =
        sys::trim(sys::read_file(trace::proc::fd_path(::getpid(), excerpt.get())).value_or(""));
}

std::string ShellStep::last_line() const {
    return std::string(sys::trim(std::string_view(output_).substr(output_.rfind('\n') + 1)));
}

std::string ShellStep::failure(const std::string& name) const {
    std::string text = report_.timed_out
                           ? name + " ran out of time"
                           : fmt::format("{} failed: {}", name, report_.exit.describe());
    for (const std::string_view line : sys::split(output_, '\n')) text += fmt::format("\n{}", line);
    return text;
}

}  // namespace faultrun::run
