#include "run/steps/shell_step.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "run/steps/subreaper.hpp"
#include "sys/boost_process.hpp"
#include "sys/ends.hpp"
#include "sys/interrupts.hpp"
#include "sys/text.hpp"
#include "trace/core/launch.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t end_bytes = 8192;
constexpr std::size_t head_lines = 10;
constexpr std::size_t tail_lines = 20;

pid_t start_shell(const std::string& command, const ShellSetting& setting, int output) {
    namespace bp = sys::bp;
    const sys::Fd input = sys::open_file(setting.input, O_RDONLY);
    if (::chdir(setting.directory.c_str()) < 0) {
        sys::throw_errno("cannot enter " + setting.directory.native());
    }
    std::vector<char*> environment = sys::c_strings(setting.environment);
    const auto prepare = [&](auto& executor) {
        executor.env = environment.data();
        ::setpgid(0, 0);
        ::dup2(input.get(), STDIN_FILENO);
        ::dup2(output, STDOUT_FILENO);
        ::dup2(output, STDERR_FILENO);
        sys::reset_signals();
    };
    bp::child shell(bp::exe = "/bin/sh", bp::args = std::vector<std::string>{"-c", command},
                    bp::extend::on_exec_setup = prepare);
    shell.detach();
    return shell.id();
}

// The pipe that takes a step's output. Daemons that the step leaves may write to it for ever.
class Drain {
public:
    explicit Drain(sys::Fd pipe) : pipe_(std::move(pipe)) {}

    /// Negative once no writer is left, so that poll passes over it.
    int fd() const { return pipe_.get(); }

    /// Takes only what is there now, since a writer may never pause.
    void pump() {
        pollfd state{pipe_.get(), POLLIN, 0};
        if (::poll(&state, 1, 0) <= 0) return;
        int ready = 0;
        ::ioctl(pipe_.get(), FIONREAD, &ready);
        if (ready == 0) pipe_.reset();
        std::array<char, 65536> piece;
        while (ready > 0) {
            const auto count = ::read(pipe_.get(), piece.data(), piece.size());
            if (count <= 0) return;
            ends_.add({piece.data(), static_cast<std::size_t>(count)});
            ready -= static_cast<int>(count);
        }
    }

    /// The first and the last few lines.
    std::string excerpt() const {
        const sys::Ends ends = ends_.ends();
        const std::string_view head = ends.head;
        std::size_t head_end = 0;
        for (std::size_t line = 0; line < head_lines && head_end < head.size(); ++line)
            head_end = std::min(head.find('\n', head_end + 1), head.size());
        const std::string_view rest = ends.left_out > 0 ? ends.tail : head.substr(head_end);
        std::size_t tail_start = rest.find_last_not_of(" \t\r\n") + 1;
        for (std::size_t line = 0; line < tail_lines && tail_start > 0; ++line) {
            const std::size_t at = rest.rfind('\n', tail_start - 1);
            tail_start = at == rest.npos ? 0 : at;
        }
        const std::uint64_t before_rest =
            ends.left_out > 0 ? ends.left_out + head.size() - head_end : 0;
        return sys::Ends{std::string(head.substr(0, head_end)), before_rest + tail_start,
                         std::string(rest.substr(tail_start))}
            .text();
    }

private:
    sys::Fd pipe_;
    sys::EndsKeeper ends_{end_bytes};
};

}  // namespace

void ShellStep::keep(const std::string& command, const ShellSetting& setting, int excerpt,
                     int reports) {
    const sys::Interrupts interrupts;
    const Subreaper subreaper;
    sys::Pipe output = sys::make_pipe();
    const pid_t shell = start_shell(command, setting, output.write.get());
    output.write.reset();
    Drain drain(std::move(output.read));
    const auto send = [&](const Report& report) {
        drain.pump();
        sys::write_all(excerpt, drain.excerpt(), "a shell step's output");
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
