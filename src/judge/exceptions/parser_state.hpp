// How far the reading of one thread's stderr has got.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/exception.hpp"

namespace faultrun::judge {

using ClassTest = std::function<bool(std::string_view name)>;

/// Holds the exception under way, and the last few lines. It knows no runtime's wording.
class Scan {
public:
    /// Looks for the start of an exception in a line.
    using Opening = void (*)(Scan&, std::string_view);
    /// Returns whether the line was part of the current exception.
    using Continuation = bool (*)(Scan&, std::string_view);

    void read(std::string_view line, Opening open);
    std::vector<Exception> take() { return std::exchange(found_, {}); }

    /// One that is `certain` counts even if no more of it comes.
    void begin(Exception exception, bool certain, Continuation next);
    void await(Continuation next) { awaited_ = next; }
    /// The current exception goes on, so the wait for its end starts again.
    void keep_waiting() { waited_ = 0; }
    /// Stops waiting for more of the current exception.
    void settle();
    /// The same, and it counts. Returns true.
    bool complete();

    /// The line `distance` lines up, if it is still known.
    std::string_view back(std::size_t distance) const;
    /// How many lines up a header could be that belongs to no exception yet.
    std::size_t unclaimed() const;

    /// Moves the last exception that counted to a frame of the user's.
    void relocate(std::string_view place);

    Exception current;
    std::string margin;        ///< What stands before each line of the current exception.
    std::string chain_thread;  ///< Only the first exception of a chain names its thread.
    std::string wrapped;       ///< The start of a frame that takes several lines.
    /// The last Go header that no exception has claimed. Its message may have any number of lines.
    std::optional<Exception> go_header;
    /// Tells the classes of a Java program from those of its libraries, if anything can.
    ClassTest is_users_class;
    /// The new place of an exception that was taken before its trace came to the user's frame.
    std::optional<std::string> late_location;

private:
    /// How many lines of message may stand between a header and its frames.
    static constexpr std::size_t reach = 32;

    std::array<std::string, reach> recent_;
    std::size_t count_ = 0;
    std::size_t claimed_ = 0;
    bool certain_ = false;
    Continuation awaited_ = nullptr;
    std::size_t waited_ = 0;
    std::vector<Exception> found_;
};

}  // namespace faultrun::judge
