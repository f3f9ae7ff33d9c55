#include "cli/search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/load.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

explore::Options options_of(const Arguments& arguments) {
    explore::Options options;
    if (!arguments.budget.empty())
        options.budget = scenario::parse_duration_option("--budget", arguments.budget);
    options.depth = arguments.depth.value_or(1);
    options.seed = arguments.seed;
    options.partition = arguments.partition;
    options.everything = arguments.everything;
    for (const std::string& words : arguments.only)
        options.only.push_back(scenario::parse_fault_pattern("--only", words));
    for (const std::string& words : arguments.skip)
        options.skip.push_back(scenario::parse_fault_pattern("--skip", words));
    for (const std::string& name : arguments.allowed) {
        const auto* known = std::ranges::find(outcome_names, sys::lower(name));
        if (known == outcome_names.end()) {
            throw UsageError(
                "--allow takes hang, busy-loop, unrecoverable, broken-invariant, silent-loss, "
                "crash or orphans, not '" +
                name + "'");
        }
        options.allowed.push_back(static_cast<Outcome>(known - outcome_names.begin()));
    }
    return options;
}

explore::TrialQueue& Search::new_queue() {
    const auto show = [this](const explore::Progress& now) {
        const auto left = std::chrono::ceil<std::chrono::seconds>(now.left.value_or(Duration{}));
        if (batch_.has_failed()) queues_.back().stop();
        batch_.console().progress(
            fmt::format("{} done, {} waiting{}", sys::counted(now.runs, "run"), now.waiting,
                        now.left ? fmt::format(", about {}s left", left.count()) : ""));
    };
    return queues_.emplace_back(run::Options{arguments_.jobs, arguments_.seed}, batch_.interrupts(),
                                show);
}

bool Search::is_interrupted() const {
    return !queues_.empty() &&
           (queues_.back().interruption() || (batch_.has_failed() && queues_.back().is_closed()));
}

std::size_t Search::runs() const {
    std::size_t count = 0;
    for (const explore::TrialQueue& queue : queues_) count += queue.runs();
    return count;
}

const report::Run& Search::save(const explore::RunPtr& ran, const std::string& suffix,
                                const report::FindingNotes& notes) {
    saved_.push_back(ran);
    const run::Result result{ran->scenario, ran->seen,
                             ran->baseline ? &ran->baseline->seen : nullptr, ran->judgement,
                             ran->folder};
    return batch_.add_finished(result, suffix, notes);
}

judge::Verdict Search::save_failed_baseline(const explore::RunPtr& ran) {
    save(ran);
    if (!ran->seen.error.empty()) return judge::Verdict::error;
    say(story::failed_baseline_text(*ran, ran->errors(), !arguments_.program.empty()));
    return judge::Verdict::inconclusive;
}

void Search::finish(report::Summary summary, const std::string& totals) {
    if (is_interrupted()) batch_.cut_short(queues_.back().interruption());
    batch_.finish(std::move(summary), totals);
}

}  // namespace faultrun::cli
