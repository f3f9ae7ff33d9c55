// The files that a report carries, so that it can be replayed somewhere else.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/scenario.hpp"
#include "report/report.hpp"
#include "report/secrets.hpp"
#include "scenario/write.hpp"
#include "story/judged_run.hpp"

namespace faultrun::report {

/// What does not fit is carried as a link to where it was.
inline constexpr std::uintmax_t cargo_bytes = 16 << 20;
inline constexpr std::size_t cargo_files = 2000;

/// A scenario's `files`, and what it uses from beside itself: its programs, its stdin, and
/// whatever it or its scripts name through SCENARIO_DIR. They keep their places, next to
/// replay.yaml. A program that works only where it stands is left there, and so are `links`.
class ReplayInputs {
public:
    /// Nothing beneath `reports` is carried. `executable` is the file that `run` was found to name.
    ReplayInputs(const model::Scenario& scenario, const std::filesystem::path& executable,
                 std::filesystem::path reports);

    /// The scenario for a folder that holds the cargo.
    std::string replay_yaml(const model::Scenario& scenario, scenario::Rewrite rewrite) const;
    /// What `links` must say in that folder.
    const std::vector<std::string>& link_entries() const { return link_entries_; }
    /// Returns the entries of `inputs.files`. Leaves alone whatever is in the way.
    std::vector<InputFile> put_into(const std::filesystem::path& folder) const;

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
    void add_link(const model::CarriedFile& link);
    bool is_linked(const std::filesystem::path& source) const;
    /// `is_from_beside` says that the run found the program beside the scenario. Returns whether it
    /// is carried, and may need what lies beside it.
    bool add_program(const std::string& program, bool is_from_beside);
    void move_program(model::CommandLine& command) const;
    void add_from_beside(const std::string& relative);
    /// Where a file beside the scenario goes. Empty if it cannot be carried.
    std::string place_for(const std::string& relative);
    std::optional<std::string> new_path_of(const std::string& relative) const;
    std::string with_references_moved(const std::string& text) const;
    void add_named_in(const std::string& text);

    std::filesystem::path directory_;
    std::filesystem::path reports_;
    std::vector<Item> items_;
    std::uintmax_t bytes_ = 0;
    std::vector<std::string> files_;
    std::vector<model::CarriedFile> links_;
    std::vector<std::string> excluded_;
    std::vector<std::string> link_entries_;
    /// Paths that climb out of the scenario's folder, and where they lead instead.
    std::map<std::string, std::string> moved_;
    /// The folder that stands for so many `../`.
    std::map<std::size_t, std::string> outside_;
    /// For the first words of commands and for `stdin`, where those change.
    std::map<std::string, std::string> programs_;
    std::optional<std::string> stdin_file_;
};

/// The run's scenario, with each `probability` replaced by the hits that it chose, or else with the
/// run's seed. Where several threads made the matching calls, a hit is pinned by its file and its
/// number on that file, since which thread does a job, and when, changes from run to run.
Scenario with_fixed_hits(const story::JudgedRun& judged, const Secrets& secrets);

/// The virtualenv, conda environment or node_modules that holds the file, looking no higher than
/// `limit` or the folders that hold it. Their programs find the rest by their own path.
std::optional<std::filesystem::path> environment_holding(const std::filesystem::path& file,
                                                         const std::filesystem::path& limit);

/// Whether it is a binary whose libraries are found through $ORIGIN.
bool loads_libraries_beside_it(const std::filesystem::path& file);

/// Whether it is a script that asks for its own path, as `dirname "$0"` does.
bool uses_own_path(const std::filesystem::path& file);

}  // namespace faultrun::report
