// Names for processes and threads that are the same from run to run.
#pragma once

#include <string>

namespace faultrun::inline model {

/// A process is named by its lineage: "1" is the program, and "1.2" is its second child.
inline constexpr const char* root_process = "1";

struct ThreadId {
    std::string process = root_process;
    int number = 1;  ///< In order of creation within the process.

    /// "1.2:3"
    std::string text() const { return process + ':' + std::to_string(number); }
    bool operator==(const ThreadId&) const = default;
};

}  // namespace faultrun::inline model
