// An exception or panic that a program printed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace faultrun::inline model {

struct Exception {
    /// What the trace shows of whether the program could go on.
    enum class Fate : std::uint8_t {
        unknown,
        /// It reached the outermost frame of a Python program, which may still have caught it.
        outermost,
        /// Nothing caught it, or nothing can: the same goes for a sanitizer's report.
        fatal,
        /// The runtime says that it goes on as if nothing had happened.
        ignored,
    };

    std::string language;  ///< "C++", "Python", "Node", "Rust", "Java" or "Go".
    /// "OSError", "std::runtime_error". Where there is no class: "panic", "fatal error",
    /// "terminate", "thrown value", or the name of a signal or a sanitizer.
    std::string type;
    std::string message;  ///< Its first line. May be any bytes.
    /// "file:line" of the innermost frame of the user's code, or else of the innermost frame.
    std::string location;
    std::string thread_name;  ///< If the trace names one.
    Fate fate = Fate::unknown;
    /// The exit status that its runtime gives if it ends the program, or 0 if that is not known.
    int fatal_status = 0;
    int signal = 0;  ///< The fatal signal that the runtime caught and reports, if any.
    /// What the first release took for the location, if that is another. Signatures are made from
    /// it, so that stored reports replay.
    std::optional<std::string> released_location;

    const std::string& signed_location() const {
        return released_location ? *released_location : location;
    }
    /// Moves the location to a frame of the user's, and leaves the signature as it is.
    void relocate(std::string place) {
        if (!released_location) released_location = location;
        location = std::move(place);
    }

    bool operator==(const Exception&) const = default;
};

}  // namespace faultrun::inline model
