// What is kept of one of the program's output streams.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"
#include "sys/ends.hpp"
#include "sys/fd.hpp"

namespace faultrun::run {

/// Where both ends of a run's output are, in the folder that was given for it.
std::filesystem::path captured(const std::filesystem::path& folder, model::Stream stream);

/// Asks a Capture, in whatever process, to keep all of a stream for as long as this lives.
class WholeOutput {
public:
    WholeOutput(const std::filesystem::path& folder, model::Stream stream);
    WholeOutput(const WholeOutput&) = delete;
    WholeOutput& operator=(const WholeOutput&) = delete;
    ~WholeOutput();

    const std::filesystem::path& path() const { return path_; }
    /// The regexes that are nowhere in it.
    std::vector<std::string> lacks(std::vector<std::string> patterns) const;

private:
    std::filesystem::path path_;
};

class Capture {
public:
    Capture(const std::filesystem::path& folder, model::Stream stream);

    void add(std::string_view bytes);
    /// The same for a stream that went to this regular file.
    void add_file(int fd);
    /// Writes the `captured` file.
    void finish();

private:
    std::filesystem::path file_;
    sys::EndsKeeper ends_{sys::captured_end_bytes};
    sys::Fd whole_;  ///< Open if there is a WholeOutput.
};

}  // namespace faultrun::run
