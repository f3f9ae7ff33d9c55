// The `--out` folder: a folder for each run, and the files that sum them up.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "report/json.hpp"
#include "report/secrets.hpp"
#include "report/store/out_dir_lock.hpp"
#include "report/store/replay_inputs.hpp"
#include "report/store/run_folder.hpp"

namespace faultrun::report {

/// Replaces only what faultrun wrote, and each report whole or not at all. Other faultruns may be
/// using the folder too.
class OutFolder {
public:
    /// Throws if the folder cannot be written, or a summary file in it is someone else's.
    OutFolder(std::filesystem::path path, model::Variables environment);
    OutFolder(const OutFolder&) = delete;
    OutFolder& operator=(const OutFolder&) = delete;
    /// Without a new summary, an old one must not vouch for runs that have been replaced.
    ~OutFolder();

    const std::filesystem::path& path() const { return path_; }

    /// Chooses a run's folder from its name. Asking in a fixed order gives fixed answers.
    std::filesystem::path reserve(const model::Scenario& scenario, const std::string& suffix);
    /// Takes the run's output from `capture_folder`, and returns its report. That names
    /// another folder if a faultrun beside this one has taken `folder`.
    Json write_run(const story::JudgedRun& finished, const std::filesystem::path& folder,
                   const std::filesystem::path& capture_folder);
    /// Puts all but report.json into `draft`, and returns the report for a run in `folder`.
    using Fill = std::function<Json(const std::filesystem::path& draft,
                                    const std::filesystem::path& folder)>;
    /// What write_run does, for a report that is made in any other way.
    Json publish(const std::filesystem::path& wanted, const Fill& fill);
    /// If reports that were written here have since been removed, says so under the summary's
    /// "missing", and returns that sentence.
    std::string note_removed_runs(Json& summary) const;
    /// `summary` has "format" and "runs". It joins that of any faultrun that was here meanwhile.
    void write_summary(const Json& summary);

private:
    struct Prepared {
        ReplayInputs cargo;
        Secrets secrets;
    };

    std::filesystem::path take(const std::filesystem::path& wanted);
    Json fill_run(const story::JudgedRun& finished, const std::filesystem::path& draft,
                  const std::filesystem::path& folder, const std::filesystem::path& capture_folder);

    std::filesystem::path path_;
    OutDirLock tenancy_;
    bool replaced_a_run_ = false;
    model::Variables environment_;
    std::set<std::string> reserved_;
    std::vector<std::filesystem::path> published_;
    std::map<const model::Scenario*, Prepared> prepared_;
};

}  // namespace faultrun::report
