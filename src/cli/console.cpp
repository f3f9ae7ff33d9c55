#include "cli/console.hpp"

#include <unistd.h>

#include <cstdlib>

#include "report/formats/terminal.hpp"
#include "sys/fd.hpp"

namespace faultrun::cli {

namespace {

std::string_view environment_value(const char* name) {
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

}  // namespace faultrun::cli
