// The program's stdin, stdout and stderr, and the capture of its output.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "model/scenario.hpp"
#include "run/steps/capture.hpp"
#include "run/steps/line_buffer.hpp"
#include "sys/fd.hpp"
#include "trace/core/tracer.hpp"

namespace faultrun::run {

class Streams {
public:
    Streams(const model::Scenario& scenario, const std::filesystem::path& directory,
            const std::filesystem::path& capture_folder);

    trace::GivenStreams given() const;
    /// Only its owner may open a pipe again as /dev/stdout.
    void give_to(const sys::User& user) const;
    /// Once the program has its ends: gives them up, and has the tracer drain the pipes.
    void hand_over(trace::Tracer& tracer);
    void stop_draining(trace::Tracer& tracer, trace::FileId pipe);
    /// When no writer is left: captures the rest.
    void finish();

    /// How much the program has written to its stdout so far.
    std::uint64_t printed_bytes() const;

    /// Whether to hold on to output for read_lines.
    void keep_lines(bool keep) { keeps_lines_ = keep; }
    /// After a write to a stream: passes on the lines that are now complete.
    void read_lines(const trace::Call& call, long result,
                    const std::function<void(std::string_view)>& take);

private:
    struct Output {
        sys::Fd given;
        sys::Fd source;  ///< The pipe's other end, or the file opened for reading.
        std::optional<Capture> capture;
        bool drained = false;
        std::uint64_t moved = 0;  ///< The bytes that have been read from `source`.
        LineBuffer unread;
    };

    bool pump(Output& output) const;
    void pump_all(Output& output) const;

    sys::Fd input_;
    std::array<Output, 2> outputs_;
    bool keeps_lines_ = false;
};

}  // namespace faultrun::run
