// The `--out` folder: a folder for each run, and the files that sum them up.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "report/cargo.hpp"
#include "report/json.hpp"
#include "report/secrets.hpp"

namespace faultrun::report {

/// Replaces only what faultrun wrote, and each file whole or not at all.
class OutFolder {
public:
    /// Throws if the folder cannot be written, or a summary file in it is someone else's.
    OutFolder(std::filesystem::path path, scenario::Variables environment);

    const std::filesystem::path& path() const { return path_; }

    /// Chooses a run's folder from its name. Asking in a fixed order gives fixed answers.
    std::filesystem::path reserve(const scenario::Scenario& scenario, const std::string& suffix);
    /// Takes the run's output from `capture_folder`, and returns its report.
    Json write_run(const Finished& finished, const std::filesystem::path& folder,
                   const std::filesystem::path& capture_folder);
    /// `summary` has "format" and "runs".
    void write_summary(const Json& summary) const;

private:
    struct Prepared {
        Cargo cargo;
        Secrets secrets;
    };

    std::filesystem::path path_;
    scenario::Variables environment_;
    std::set<std::string> reserved_;
    std::map<const scenario::Scenario*, Prepared> prepared_;
};

/// The report.json in a run's folder, if there is one of faultrun's.
std::optional<Json> read_report(const std::filesystem::path& folder);

}  // namespace faultrun::report
