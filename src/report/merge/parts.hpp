// The reports of several machines, and whether together they are all of the work.
#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "report/json.hpp"

namespace faultrun::report {

/// Reports that cannot be joined.
class BadParts : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An entry of a summary's `parts`: it holds share `index` of `count`.
struct Share {
    std::size_t index = 1;
    std::size_t count = 1;
    std::string work;  ///< The same for all the shares of one command.

    Json json() const { return {{"index", index}, {"count", count}, {"work", work}}; }
};

/// One `--out` folder.
struct Part {
    std::filesystem::path folder;
    Json summary;
    /// Several if it was merged itself, and none if it does not say.
    std::vector<Share> shares;
};

/// Nothing if the folder has no summary.json. Throws BadParts if that cannot be used.
std::optional<Part> read_part(const std::filesystem::path& folder);

/// A summary's `missing`: all that keeps the parts from being whole. `unread` are folders without a
/// summary. Throws BadParts if the parts overlap, or a run's report.json is damaged.
Json find_missing(const std::vector<Part>& parts, const std::vector<std::string>& unread);

}  // namespace faultrun::report
