#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "judge/judge.hpp"
#include "report/formats/terminal.hpp"
#include "scenario/load.hpp"
#include "sys/interrupts.hpp"
#include "sys/text.hpp"

namespace {

using namespace faultrun;

constexpr int bad_usage = 2;

// Otherwise the next file that is opened would become a standard stream. One that was closed still
// cannot be written.
void fill_standard_streams() {
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
        if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
    }
}

int carry_out(const cli::Arguments& arguments) {
    for (const std::string& warning : arguments.warnings) cli::warn(warning);
    if (arguments.text.empty()) return arguments.command->run(arguments);
    cli::Console(STDOUT_FILENO).print(arguments.text);
    return 0;
}

int complain(const std::string& text, int status) {
    std::fputs(report::inert(sys::printable_lines(text) + '\n').c_str(), stderr);
    return status;
}

}  // namespace

int main(int argc, char** argv) {
    fill_standard_streams();
    // So that a write that fails is an error with a message.
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
    const std::string prefix = "faultrun: ";
    try {
        return carry_out(cli::parse_arguments({argv + 1, argv + argc}));
    } catch (const scenario::Mistake& mistake) {
        return complain(mistake.what(), bad_usage);
    } catch (const cli::UsageError& error) {
        return complain(prefix + error.what(), bad_usage);
    } catch (const report::BadReport& error) {
        return complain(prefix + error.what(), bad_usage);
    } catch (const sys::Interrupted& interruption) {
        return complain(prefix + "interrupted; the finished runs are kept",
                        128 + interruption.signal);
    } catch (const std::bad_alloc&) {
        return complain(prefix + "out of memory", exit_status(judge::Verdict::error));
    } catch (const std::exception& error) {
        return complain(prefix + error.what(), exit_status(judge::Verdict::error));
    }
}
