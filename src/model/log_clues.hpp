// What a pasted log says of a failure.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sys/syscalls.hpp"

namespace faultrun::inline model {

struct LoggedFrame {
    std::string file;  ///< Its base name.
    int line = 0;
    std::string function;  ///< May be empty.
    bool is_library = false;

    bool operator==(const LoggedFrame&) const = default;
};

/// A failure that each language has its own words for.
enum class Symptom : std::uint8_t {
    none,
    timeout,
    no_thread,
    no_process,
    closed_connection,
    cut_file
};

/// A message that only follows from the end of something else.
enum class Aftereffect : std::uint8_t { none, cancelled_queue, orphaned_worker };

/// How a run's failure differs from a log's.
enum class Mismatch : std::uint8_t { none, error, call, place, consequence };

/// Each list is in the log's order, without repeats.
struct Clues {
    std::vector<int> errors;  ///< Errno values, whether given by name, number or text.
    std::vector<int> signals;
    std::vector<std::string> exceptions;
    std::vector<std::string> paths;
    std::vector<LoggedFrame> frames;
    /// The lines that speak of a failure.
    std::vector<std::string> messages;

    int error = 0;  ///< The one of `errors` that the others most likely follow from.
    sys::Family call = sys::Family::none;  ///< That which gave `error`, if the log says.
    bool on_socket = false;
    Symptom symptom = Symptom::none;
    Aftereffect aftereffect = Aftereffect::none;
    bool frames_outermost_first = false;  ///< As Python prints them.
    bool cancelled = false;               ///< It speaks of a cancellation.
    bool floods = false;                  ///< The error comes again and again.
    bool hangs = false;                   ///< After the error, someone had to press Ctrl-C.

    bool empty() const {
        return errors.empty() && signals.empty() && exceptions.empty() && messages.empty() &&
               symptom == Symptom::none;
    }
};

}  // namespace faultrun::inline model
