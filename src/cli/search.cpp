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
    for (const std::string& name : arguments.allowed) {
        const auto* known = std::ranges::find(outcome_names, sys::lower(name));
        if (known == outcome_names.end()) {
            throw UsageError(
                "--allow takes hang, busy-loop, broken-invariant, silent-loss, crash or orphans, "
                "not '" +
                name + "'");
        }
        options.allowed.push_back(static_cast<Outcome>(known - outcome_names.begin()));
    }
    return options;
}

std::string faults_text(const Scenario& scenario) {
    std::string text;
    for (const model::Fault& fault : scenario.faults)
        text += "  " + sys::printable(fault.text) + '\n';
    return text;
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

std::string Search::save(const explore::RunPtr& ran, const std::string& suffix) {
    saved_.push_back(ran);
    const run::Result result{ran->scenario, ran->seen,
                             ran->baseline ? &ran->baseline->seen : nullptr, ran->judgement,
                             ran->folder};
    return batch_.add_finished(result, suffix).report;
}

judge::Verdict Search::save_unhealthy(const explore::RunPtr& ran) {
    save(ran);
    if (!ran->seen.error.empty()) return judge::Verdict::error;
    const std::string errors(sys::trim(ran->errors()));
    say(fmt::format(
        "{} does not survive without faults ({}), so no fault was tried.\n",
        sys::printable(ran->scenario.name),
        ran->seen.program().exit ? ran->seen.program().exit->describe() : "it did not end"));
    if (!errors.empty())
        say("Its last line on stderr: " + sys::printable(errors.substr(errors.rfind('\n') + 1)) +
            '\n');
    say(arguments_.program.empty()
            ? "If that status means success, list it under `success`.\n"
            : "It runs in an empty folder: name what it needs with --file.\n");
    return judge::Verdict::inconclusive;
}

void Search::finish(report::Summary summary, const std::string& totals) {
    if (is_interrupted()) batch_.cut_short(queues_.back().interruption());
    batch_.finish(std::move(summary), totals);
}

}  // namespace faultrun::cli
