#include "cli/console.hpp"

#include <unistd.h>

#include <cstdlib>
#include <system_error>
#include <utility>

#include "report/formats/ci.hpp"
#include "report/formats/terminal.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

std::string environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

Console::Console(int fd)
    : fd_(fd),
      is_terminal_(::isatty(fd) != 0 && environment_value("TERM") != "dumb"),
      colour_(is_terminal_ && environment_value("NO_COLOR").empty()) {}

void Console::print(std::string_view text) {
    const std::string name = fd_ == STDOUT_FILENO ? "to stdout" : "to stderr";
    if (const std::size_t width = std::exchange(progress_width_, 0); width > 0)
        sys::write_all(fd_, '\r' + std::string(width, ' ') + '\r', name);
    sys::write_all(fd_, text, name);
}

void Console::say(std::string_view lines) {
    print(report::inert(lines));
}

void Console::progress(const std::string& line) {
    if (!is_terminal_) return;
    print(line);
    progress_width_ = line.size();
}

void warn(const std::string& text) {
    Console(STDERR_FILENO).say("warning: " + sys::printable(text) + '\n');
}

void tell_github(const report::Summary& summary, Console& console) {
    if (environment_value("GITHUB_ACTIONS") != "true") return;
    console.print(report::github_annotations(summary, environment_value("GITHUB_WORKSPACE")));
    const std::string file = environment_value("GITHUB_STEP_SUMMARY");
    try {
        if (!file.empty()) report::append_step_summary(summary, file);
    } catch (const std::system_error& error) {
        console.say("warning: no step summary: " + sys::printable(error.what()) + '\n');
    }
}

}  // namespace faultrun::cli
