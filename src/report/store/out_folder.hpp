// The `--out` folder: a folder for each run, and the files that sum them up.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "report/report.hpp"
#include "report/secrets.hpp"
#include "report/store/out_dir_lock.hpp"
#include "report/store/replay_inputs.hpp"
#include "report/store/run_folder.hpp"

namespace faultrun::report {

/// What explore adds to the report of a run.
struct FindingNotes {
    Finding finding;
    Texts trigger_lines;
};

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
    Run write_run(const story::JudgedRun& judged, const std::filesystem::path& folder,
                  const std::filesystem::path& capture_folder, const FindingNotes& notes = {});
    /// Copies a stored run, and whatever is left of its folder in `part`. Returns its new report.
    Run import_run(Run run, const std::filesystem::path& part);
    /// If reports that were written here have since been removed, says so under the summary's
    /// "missing", and returns that sentence.
    std::string note_removed_runs(Summary& summary) const;
    /// The summary is added to that of any faultrun that was here meanwhile.
    void write_summary(const Summary& summary);

private:
    struct Prepared {
        ReplayInputs inputs;
        Secrets secrets;
    };

    /// Puts all but report.json into `draft`, and returns the report for a run in `folder`.
    using Fill =
        std::function<Run(const std::filesystem::path& draft, const std::filesystem::path& folder)>;

    Run publish(const std::filesystem::path& wanted, const Fill& fill);
    std::filesystem::path take(const std::filesystem::path& wanted);
    Run fill_run(const story::JudgedRun& judged, const std::filesystem::path& draft,
                 const std::filesystem::path& folder, const std::filesystem::path& capture_folder);

    std::filesystem::path path_;
    OutDirLock lock_;
    bool replaced_a_run_ = false;
    model::Variables environment_;
    std::set<std::string> reserved_;
    std::vector<std::filesystem::path> published_;
    std::map<const model::Scenario*, Prepared> prepared_;
};

}  // namespace faultrun::report
