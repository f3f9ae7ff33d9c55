#include "cli/batch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "report/formats/terminal.hpp"
#include "run/steps/command.hpp"
#include "story/story.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

Batch::Batch(const Arguments& arguments)
    : arguments_(arguments),
      console_(arguments.json || is_inject_ ? STDERR_FILENO : STDOUT_FILENO),
      out_(arguments.out, run::inherited_environment()),
      runner_(run::Options{arguments.jobs, arguments.seed, arguments.keep}) {
    if (!arguments.json) return;
    // Under --inject the program shares our streams, and its output would spoil the JSON.
    json_stream_.reset(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

void Batch::print(std::string_view text) try {
    console_.print(text);
} catch (const std::system_error&) {
    if (!failure_) failure_ = std::current_exception();
}

void Batch::say(std::string_view lines) {
    print(report::inert(lines));
}

void Batch::cut_short(const std::exception_ptr& cause) {
    ++planned_;
    if (cause) failure_ = cause;
}

std::string Batch::repeat_suffix(std::size_t repeat) const {
    return arguments_.repeat > 1 ? fmt::format("-{}", repeat) : "";
}

void Batch::add(const model::Scenario& scenario, const std::string& suffix) {
    if (run::has_nth_each(scenario)) return add_each(scenario, suffix);
    const std::size_t place = scenarios_++;
    // Every partition makes such a run, and tries its share of the states.
    const Fault* cut = find_power_loss(scenario);
    const bool shares_states = cut != nullptr && std::get<PowerLoss>(cut->effect).state.empty();
    const run::StateShare own_share{arguments_.partition.index, arguments_.partition.count};
    for (std::size_t repeat = 1; repeat <= arguments_.repeat; ++repeat) {
        // Every partition reserves every folder, so that their names agree.
        const auto folder = out_.reserve(scenario, suffix + repeat_suffix(repeat));
        if (!shares_states && !arguments_.partition.holds(listed_++)) continue;
        ++planned_;
        runner_->add(scenario, recorder({{place, repeat}, folder, scenario.name}),
                     shares_states ? own_share : run::StateShare{});
    }
}

// Each partition counts the calls for itself, and may get another number. The runs are therefore
// dealt out from a fixed start, and take one place in the list however many they are. Together the
// partitions then cover at least the smallest count. Each that cannot count reports its own error.
void Batch::add_each(const model::Scenario& scenario, const std::string& suffix) {
    const Slot whole{{scenarios_++, 0}, out_.reserve(scenario, suffix), scenario.name};
    const auto add_all = [this, whole, start = listed_++](const std::vector<model::Scenario>& all) {
        const model::Scenario stem{.directory = all.front().directory,
                                   .name = whole.folder.filename()};
        --planned_;
        std::size_t index = 0;
        for (std::size_t nth = 1; nth <= all.size(); ++nth) {
            for (std::size_t repeat = 1; repeat <= arguments_.repeat; ++repeat, ++index) {
                const auto folder =
                    out_.reserve(stem, fmt::format("-nth-{}{}", nth, repeat_suffix(repeat)));
                if (!arguments_.partition.holds(start + index)) continue;
                ++planned_;
                runner_->add(all[nth - 1],
                             recorder({{whole.position.first, index}, folder, whole.series}));
            }
        }
    };
    // Until the calls are counted, it stands for one run.
    ++planned_;
    runner_->expand_each(scenario, add_all, recorder(whole));
}

const report::Run& Batch::add_finished(const run::Result& result, const std::string& suffix,
                                       const report::FindingNotes& notes) {
    const Slot slot{{scenarios_++, 0}, out_.reserve(result.scenario, suffix), result.scenario.name};
    ++planned_;
    record(slot, result, notes);
    return runs_.at(slot.position);
}

std::function<void(const run::Result&)> Batch::recorder(Slot slot) {
    return [this, slot = std::move(slot)](const run::Result& result) {
        record(slot, result);
        if (failure_) std::rethrow_exception(failure_);
    };
}

void Batch::record(const Slot& slot, const run::Result& result, const report::FindingNotes& notes) {
    const story::JudgedRun judged{result.scenario, result.observation, result.baseline,
                                  result.judgement};
    const report::Run& run =
        runs_
            .emplace(slot.position,
                     out_.write_run(judged, slot.folder, result.capture_folder, notes))
            .first->second;
    worst_ = std::max(worst_, run.verdict);
    if (run.finding.names_cause) return;

    const bool tell =
        !run.finding.known &&
        (story::is_worth_telling(judged) || result.scenario.callers_streams) &&
        stories_told_.emplace(slot.series, run.verdict, run.cause() + run.finding.id).second;
    const std::string story = report::story_text(run, console_.colour(), !tell);
    print(report::run_line(run, console_.colour()) + (story.empty() ? "" : '\n' + story + '\n'));
    if (each_) each_(run);
    if (runs_.size() < planned_)
        console_.progress(fmt::format("{} of {} runs done", runs_.size(), planned_));
}

void Batch::run(const std::function<void(const report::Run&)>& each) {
    each_ = each;
    try {
        while (!runner_->drain(interrupts_, Clock::now() + std::chrono::milliseconds(200))) {
            const run::JobBoard& board = runner_->board();
            if (board.states_planned == 0) continue;
            console_.progress(fmt::format("{} of {} runs done, {} of {} states tried", runs_.size(),
                                          planned_, board.states_done.load(),
                                          board.states_planned.load()));
        }
    } catch (...) {
        failure_ = std::current_exception();
    }
    runner_.reset();
}

judge::Verdict Batch::finish(report::Summary summary, const std::string& totals) {
    for (auto& [position, run] : runs_) summary.runs.push_back(std::move(run));
    summary.unfinished = planned_ - runs_.size();
    if (const std::string removed = out_.note_removed_runs(summary); !removed.empty() && !failure_)
        failure_ = std::make_exception_ptr(std::runtime_error(removed));
    out_.write_summary(summary);
    if (json_stream_) sys::write_all(json_stream_.get(), report::json_text(summary), "to stdout");
    if (!is_inject_) {
        print(fmt::format("{}; reports in {}\n",
                          totals.empty() ? report::totals_line(summary.runs) : totals,
                          report::inert(sys::printable(arguments_.out))));
    }
    tell_github(summary, console_);
    if (failure_) std::rethrow_exception(failure_);
    if (interrupts_.passed_one_on()) throw sys::Interrupted(SIGINT);
    return worst_;
}

}  // namespace faultrun::cli
