// Starting a command that is not traced, and reading its output.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/steps/command.hpp"
#include "sys/ends.hpp"
#include "sys/fd.hpp"

namespace faultrun::run {

/// Starts it in a process group of its own. This changes the caller's working directory.
pid_t start_untraced(const Command& command, const std::filesystem::path& directory,
                     const std::string& input, int out, int err);

/// A pipe that takes a command's output, and keeps both ends of it.
class Drain {
public:
    explicit Drain(std::size_t bytes_of_each_end) : ends_(bytes_of_each_end) {}

    int fd() const { return pipe_.read.get(); }
    int write_end() const { return pipe_.write.get(); }
    /// Takes only what is there now, since a writer may never pause.
    void pump(const std::function<void(std::string_view)>& take = {});
    sys::Ends ends() const { return ends_.ends(); }

    static constexpr std::size_t piece_bytes = 16384;

private:
    sys::Pipe pipe_ = sys::make_pipe();
    sys::EndsKeeper ends_;
};

/// The first and the last few lines.
std::string excerpt(const sys::Ends& ends);
/// An error's text: `what`, and below it the excerpt of the output that shows the cause.
std::string with_output(const std::string& what, const std::string& output);

}  // namespace faultrun::run
