// What the commands that search have in common: explore, shrink and reproduce.
#pragma once

#include <list>

#include "cli/batch.hpp"
#include "explore/sweep/sweep.hpp"

namespace faultrun::cli {

explore::Options options_of(const Arguments& arguments);

/// The trial queues of one command, and the reports of the runs that it picks from them.
class Search {
public:
    explicit Search(const Arguments& arguments) : arguments_(arguments), batch_(arguments) {}

    explore::TrialQueue& new_queue();
    bool is_interrupted() const;
    std::size_t runs() const;
    void say(const std::string& text) { batch_.say(text); }
    const report::Run& save(const explore::RunPtr& ran, const std::string& suffix = "",
                            const report::FindingNotes& notes = {});
    /// Reports a run without faults that did not survive, and returns the verdict that it calls
    /// for.
    judge::Verdict save_failed_baseline(const explore::RunPtr& ran);
    void finish(report::Summary summary, const std::string& totals);

private:
    const Arguments& arguments_;
    Batch batch_;
    std::list<explore::TrialQueue> queues_;
    std::vector<explore::RunPtr> saved_;
};

}  // namespace faultrun::cli
