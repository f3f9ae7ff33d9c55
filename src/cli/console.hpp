// Where people's output goes.
#pragma once

#include <string>
#include <string_view>

#include "report/report.hpp"

namespace faultrun::cli {

class Console {
public:
    explicit Console(int fd);

    bool colour() const { return colour_; }
    /// Throws if the stream cannot be written.
    void print(std::string_view text);
    /// The same for lines that hold the user's or the program's text, in which a CI runner must
    /// find no command.
    void say(std::string_view lines);
    /// One line that the next output replaces. Shown on a terminal only.
    void progress(const std::string& line);

private:
    int fd_;
    bool is_terminal_;
    bool colour_;
    std::size_t progress_width_ = 0;
};

/// Prints one line on stderr.
void warn(const std::string& text);

/// Adds annotations and a summary to a step of GitHub Actions, and does nothing elsewhere. The
/// runner reads commands from stderr too, so they can follow people's output there.
void tell_github(const report::Summary& summary, Console& console);

}  // namespace faultrun::cli
