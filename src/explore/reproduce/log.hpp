// What a pasted log says of a failure.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::explore {

struct LoggedFrame {
    std::string file;  ///< Its base name.
    int line = 0;
    std::string function;  ///< May be empty.

    bool operator==(const LoggedFrame&) const = default;
};

/// Each list is in the log's order, without repeats.
struct Clues {
    std::vector<int> errors;  ///< Errno values, whether given by name, number or text.
    std::vector<int> signals;
    std::vector<std::string> exceptions;
    std::vector<std::string> paths;
    std::vector<LoggedFrame> frames;
    /// The lines that speak of a failure.
    std::vector<std::string> messages;
    bool cancelled = false;  ///< It speaks of a cancellation.

    bool empty() const {
        return errors.empty() && signals.empty() && exceptions.empty() && messages.empty();
    }
};

/// Takes any bytes. It needs no line breaks, and passes over colours and progress bars.
Clues read_log(std::string_view log);

/// From 0 to 1: how much of the failure in `wanted`, and of its place, is in `found`.
double likeness(const Clues& wanted, const Clues& found);

/// A log of up to 1 MiB comes back whole. Of a longer one, about that much: its end, the stretches
/// that match the first of `patterns`, and as far as there is room those that match the next.
/// Where a pattern matches too often, the first and the last stretches stay.
std::string excerpt(std::string_view log, std::span<const std::string> patterns);

}  // namespace faultrun::explore
