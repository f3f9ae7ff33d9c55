// What explore, shrink and reproduce say about places, findings and logs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "judge/trial.hpp"
#include "model/call_sites.hpp"
#include "model/log_clues.hpp"

namespace faultrun::story {

/// Names places as in "write out.txt, at export.py:12 save, in a thread". Two stacks may differ
/// only further out than a name shows, so such places are numbered in the order of first use.
class PlaceNames {
public:
    std::string name(const CallSite& site);

private:
    std::map<std::string, std::vector<std::uint64_t>> stacks_;
};

/// One trial, with the names under which it is reported.
struct TrialEntry : judge::TrialResult {
    std::string place;
    std::string after;  ///< The earlier fault, at depth 2.
    std::string fault;
    std::string occurrence;
    std::vector<std::string> faults;  ///< As `--inject` takes them, once it has been tried.
};

struct SweepAccount {
    std::vector<TrialEntry> trials;
    std::size_t places = 0;
    std::size_t left_alone = 0;    ///< Places of a runtime, a test runner or a driver script.
    bool is_filtered_out = false;  ///< No trial matched `--only`.
    std::vector<std::string> notes;
};
/// What was tried and what was not. Only the budget or an interruption leaves trials untested.
std::string coverage_text(const SweepAccount& sweep, bool interrupted);

/// The faults that showed one bug, place by place.
std::vector<std::string> trigger_lines(const std::vector<TrialEntry>& trials,
                                       const std::string& bug);
/// A crash that names its cause, in a few words.
std::string named_crash_text(const std::string& type, const std::string& location,
                             const std::string& test, const std::string& folder);
/// The entries of `--known` that no finding matched. `is_whole` if every fault was tried.
std::string unmatched_known_text(const std::vector<std::string>& entries, bool is_whole,
                                 bool were_dropped);
std::string nothing_matched_text(const std::string& program);

/// Why no fault was tried. `errors` is the stderr of the run without faults.
std::string failed_baseline_text(const judge::TrialRun& run, std::string_view errors,
                                 bool is_bare_command);
/// What a run that shows a log's error proves.
std::string reproduction_text(const judge::TrialRun& run, bool log_has_frames, Mismatch mismatch);
std::string shrunk_text(const Scenario& smallest);

/// What a saved scenario adds to the name of the user's, and its description.
struct Caption {
    std::string name_suffix;
    std::string description;
};
/// `earlier` names the fault that came before `fault`. It and `test` may be empty.
Caption finding_caption(const std::string& earlier, const std::string& fault, const CallSite& site,
                        const std::string& test);
Caption reproduction_caption(const std::string& fault, const CallSite& site);
inline const Caption no_fault_caption{", without faults",
                                      "The error in the log shows with no fault at all."};

inline constexpr const char* draft_name = "the failure in the log";
inline constexpr const char* draft_description =
    "Put your command in `run`, and what it needs in `files`.";
inline constexpr const char* draft_path = "the-file-that-failed";
inline constexpr const char* too_many_places = "the program has more places than are kept";
std::string original_note(const std::string& path);
std::string unmade_run_note(const std::string& error);

/// What a log's failure means. With no errno, symptom or signal, it is taken for a cancellation.
std::string explain_log(const Clues& clues);

}  // namespace faultrun::story
