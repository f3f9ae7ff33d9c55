// Runs scenarios, telling of each run as it ends, and writes the reports.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "report/store/out_folder.hpp"
#include "run/batch/runner.hpp"

namespace faultrun::cli {

class Batch {
public:
    explicit Batch(const Arguments& arguments);

    Console& console() { return console_; }
    /// As the console's, but finish() throws what goes wrong, so that nothing found is lost.
    void say(std::string_view lines);
    /// Whether something has gone wrong that should end the work.
    bool has_failed() const { return failure_ != nullptr; }
    /// Marks the summary as unfinished, and has finish() throw the cause, if there is a new one.
    void cut_short(const std::exception_ptr& cause);
    const sys::Interrupts& interrupts() const { return interrupts_; }

    /// Adds the scenario's repeats, for each call if it has `nth: each`. `suffix` goes on the names
    /// of their folders.
    void add(const model::Scenario& scenario, const std::string& suffix = "");
    /// Tells of a run that was made elsewhere, and returns its report. Its scenario must outlive
    /// this. A crash that explore folds into a list is not told of.
    const report::Run& add_finished(const run::Result& result, const std::string& suffix = "",
                                    const report::FindingNotes& notes = {});
    /// `each` sees each report after its run has been told of. An interruption ends the runs early,
    /// and finish() throws it once the finished ones are safe.
    void run(const std::function<void(const report::Run&)>& each = {});
    /// Adds the runs to `summary`, writes it, and returns the worst verdict.
    /// `totals` replaces the count of verdicts in the last line.
    judge::Verdict finish(report::Summary summary = {}, const std::string& totals = "");

private:
    /// A run's place in the summary: that of its scenario, then its own among that one's runs.
    using Position = std::pair<std::size_t, std::size_t>;
    struct Slot {
        Position position;
        std::filesystem::path folder;
        /// The runs that share this name tell each story once.
        std::string series;
    };

    void print(std::string_view text);
    std::string repeat_suffix(std::size_t repeat) const;
    void add_each(const model::Scenario& scenario, const std::string& suffix);
    std::function<void(const run::Result&)> recorder(Slot slot);
    void record(const Slot& slot, const run::Result& result,
                const report::FindingNotes& notes = {});

    const Arguments& arguments_;
    bool is_inject_ = !arguments_.injections.empty();
    sys::Interrupts interrupts_{is_inject_ ? sys::Interrupts::shared_terminal
                                           : sys::Interrupts::terminal};
    Console console_;
    sys::Fd json_stream_;
    report::OutFolder out_;
    std::optional<run::Runner> runner_;
    std::function<void(const report::Run&)> each_;
    std::size_t listed_ = 0;  ///< Counts the runs of other partitions too.
    std::size_t scenarios_ = 0;
    std::size_t planned_ = 0;
    std::map<Position, report::Run> runs_;
    std::set<std::tuple<std::string, judge::Verdict, std::string>> stories_told_;
    judge::Verdict worst_ = judge::Verdict::pass;
    std::exception_ptr failure_;
};

}  // namespace faultrun::cli
