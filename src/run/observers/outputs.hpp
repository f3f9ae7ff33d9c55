// What a run wrote, measured so that it can be compared with other runs.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/call_sites.hpp"

namespace faultrun::run {

class OutputMeter {
public:
    /// Notes what is in the run directory before the program starts.
    explicit OutputMeter(std::filesystem::path directory);

    /// The files that are new, changed or gone since.
    std::vector<Output> changed() const;

private:
    using Stamp = std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;
    std::map<std::string, Stamp> stamps() const;

    std::filesystem::path directory_;
    std::map<std::string, Stamp> before_;
};

Output measure(const std::filesystem::path& file, std::string name);

}  // namespace faultrun::run
