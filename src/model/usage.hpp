// What a program needed of its surroundings in one run, as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace faultrun::inline model {

struct FileUse {
    std::string path;        ///< Resolved, and relative if it is in the run directory.
    bool is_input = false;   ///< The program read, ran or examined what was there before it.
    bool is_listed = false;  ///< It read the names in this folder, and not to look for modules.
    bool is_changed = false;
    bool is_temporary = false;  ///< It was made as mkstemp and mkdtemp do, so its name varies.
};

struct Usage {
    std::vector<FileUse> files;
    /// The addresses on which it awaited clients from outside, written as for `local`.
    std::vector<std::string> listeners;
    /// It accepted such a client, or was ended while it only waited for one.
    bool serves = false;
};

}  // namespace faultrun::inline model
