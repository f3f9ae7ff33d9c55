// The files that a report carries, so that it can be replayed somewhere else.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "report/json.hpp"
#include "scenario/scenario.hpp"
#include "scenario/write.hpp"

namespace faultrun::report {

/// What does not fit is carried as a link to where it was.
inline constexpr std::uintmax_t cargo_bytes = 16 << 20;
inline constexpr std::size_t cargo_files = 2000;

/// A scenario's `files`, and what it uses from beside itself: its program, its stdin, and whatever
/// it or its scripts name through SCENARIO_DIR. They keep their places, next to replay.yaml.
class Cargo {
public:
    /// Nothing beneath `reports` is carried.
    Cargo(const scenario::Scenario& scenario, std::filesystem::path reports);

    /// The scenario for a folder that holds the cargo.
    std::string replay_yaml(const scenario::Scenario& scenario, scenario::Rewrite rewrite) const;
    /// Returns the entries of `inputs.files`. Leaves alone whatever is in the way.
    Json put_into(const std::filesystem::path& folder) const;

private:
    struct Item {
        std::filesystem::path source;
        std::string path;
        std::string hash;  ///< Empty for a folder or a link.
        bool copied;
    };

    /// With a `budget` for the whole cargo, what does not fit is left out and not linked.
    void add(const std::filesystem::path& source, const std::string& path,
             std::optional<std::uintmax_t> budget = std::nullopt);
    void add_neighbours();
    void add_from_beside(const std::string& relative);
    void add_named_in(const std::string& text);

    std::filesystem::path directory_;
    std::filesystem::path reports_;
    std::vector<Item> items_;
    std::uintmax_t bytes_ = 0;
    std::vector<std::string> files_;
    /// Paths that climb out of the scenario's folder, and where they lead instead.
    std::vector<std::pair<std::string, std::string>> moved_;
};

}  // namespace faultrun::report
