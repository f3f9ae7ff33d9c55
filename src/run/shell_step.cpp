#include "run/shell_step.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "sys/boost_process.hpp"
#include "sys/interrupts.hpp"
#include "sys/text.hpp"
#include "trace/launch.hpp"
#include "trace/memory.hpp"
#include "trace/proc.hpp"

namespace faultrun::run {

namespace {

constexpr off_t tail_bytes = 8192;
constexpr std::size_t tail_lines = 20;

pid_t start_shell(const std::string& command, const ShellSetting& setting, int output) {
    namespace bp = sys::bp;
    const sys::Fd input = sys::open_file(setting.input, O_RDONLY);
    if (::chdir(setting.directory.c_str()) < 0) {
        sys::throw_errno("cannot enter " + setting.directory.native());
    }
    std::vector<char*> environment = trace::c_strings(setting.environment);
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

// Each child that dies hands its own children to the subreaper, so this reaches them all.
struct Subreaper {
    Subreaper() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }
    Subreaper(const Subreaper&) = delete;
    Subreaper& operator=(const Subreaper&) = delete;
    ~Subreaper() {
        const Time deadline = Clock::now() + std::chrono::seconds(5);
        for (pid_t ended = 0; ended >= 0 && Clock::now() < deadline;) {
            ended = ::waitpid(-1, nullptr, WNOHANG);
            if (ended != 0) continue;
            for (const pid_t child : trace::proc::children(::getpid())) ::kill(child, SIGKILL);
            ::usleep(500);
        }
    }
};

std::string tail_of(int file) {
    const off_t size = ::lseek(file, 0, SEEK_END);
    std::string tail(std::min(size, tail_bytes), '\0');
    tail.resize(
        std::max<ssize_t>(::pread(file, tail.data(), tail.size(), size - std::ssize(tail)), 0));
    return std::string(sys::trim(tail));
}

}  // namespace

// Only this process is a subreaper. Were the tracer one, the program's orphans would get another
// parent than they do alone.
void ShellStep::keep(const std::string& command, const ShellSetting& setting, int output,
                     int reports) {
    const sys::Interrupts interrupts;
    const Subreaper subreaper;
    const pid_t shell = start_shell(command, setting, output);
    const auto send = [&](const Report& report) {
        sys::write_all(reports, trace::bytes_of(report), "a shell step's status");
    };
    for (Time deadline = Clock::now() + setting.limit;; interrupts.wait(deadline)) {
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
    const std::filesystem::path log = setting.scratch / "step-output";
    const sys::Fd output = sys::open_file(log, O_RDWR | O_CREAT | O_APPEND);
    std::filesystem::remove(log);
    sys::Pipe reports = sys::make_pipe();
    keeper_.emplace([&] {
        keep(command, setting, output.get(), reports.write.get());
        return "";
    });
    reports.write.reset();

    const sys::Interrupts interrupts;
    std::vector<pollfd> fds{{reports.read.get(), POLLIN, 0}};
    while (fds[0].revents == 0) interrupts.wait(fds);
    if (::read(reports.read.get(), &report_, sizeof report_) != sizeof report_) {
        keeper_->wait();
        throw std::runtime_error("a shell step ended without a status");
    }
    output_ = tail_of(output.get());
}

std::string ShellStep::last_line() const {
    return std::string(sys::trim(std::string_view(output_).substr(output_.rfind('\n') + 1)));
}

std::string ShellStep::failure(const std::string& name) const {
    std::string text = report_.timed_out
                           ? name + " ran out of time"
                           : fmt::format("{} failed: {}", name, report_.exit.describe());
    const auto lines = sys::split(output_, '\n');
    for (std::size_t i = lines.size() - std::min(lines.size(), tail_lines); i < lines.size(); ++i) {
        text += fmt::format("\n{}", lines[i]);
    }
    return text;
}

}  // namespace faultrun::run
