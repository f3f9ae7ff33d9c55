#include "explore/trial_queue.hpp"

#include <algorithm>

#include "explore/reproduce/log.hpp"
#include "run/batch/observation_codec.hpp"
#include "run/steps/capture.hpp"

namespace faultrun::explore {

namespace {

constexpr Duration between_updates = std::chrono::milliseconds(200);

std::vector<int> raised_errors(const Launch& launch) {
    std::string printed;
    for (const auto& raised : launch.exceptions)
        printed += raised.exception.type + ": " + raised.exception.message + '\n';
    return printed.empty() ? std::vector<int>{} : read_log(printed).errors;
}

}  // namespace

std::string FinishedRun::printed(Stream stream) const {
    return sys::read_file(run::captured(folder, stream)).value_or("");
}

std::string FinishedRun::errors() const {
    return printed(Stream::err) + seen.recovery_printed.err;
}

TrialQueue::TrialQueue(const run::Options& options, const sys::Interrupts& interrupts,
                       std::function<void(const Progress&)> progress)
    : jobs_(options.jobs),
      interrupts_(interrupts),
      progress_(std::move(progress)),
      runner_(options) {}

void TrialQueue::start_jobs() {
    while (running_ < jobs_ && !waiting_.empty() && Clock::now() < deadline_) {
        Job job = std::move(waiting_.extract(waiting_.begin()).mapped());
        if ((is_past_budget() && !job.outlasts_budget) || (job.is_wanted && !job.is_wanted()))
            continue;
        const auto run = std::make_shared<FinishedRun>();
        run->scenario = job.make(job.probe);
        ++running_;
        const auto finish = [this, run, done = std::move(job.done), started = Clock::now()](
                                const model::Observation& seen,
                                const std::filesystem::path& folder) {
            // To go on would make it seem that the faults did no harm.
            if (seen.lacked_space) throw std::runtime_error(seen.error);
            --running_;
            spent_ += Clock::now() - started;
            run->seen = seen;
            run->folder = kept_.path() / std::to_string(++runs_);
            if (std::filesystem::exists(folder)) std::filesystem::rename(folder, run->folder);
            run->call_sites = run::load_call_sites(run->folder);
            run->outputs = run::load_outputs(run->folder);
            if (!run->scenario.faults.empty()) run->baseline = baseline_;
            run->judgement =
                judge::judge(run->scenario, seen, run->baseline ? &run->baseline->seen : nullptr);
            if (run->is(Outcome::crash)) run->raised_errors = raised_errors(seen.program());
            done(run);
            start_jobs();
        };
        runner_->add_probed(run->scenario, job.probe, finish);
    }
}

Progress TrialQueue::progress() const {
    Progress now{runs_, waiting_.size() + running_};
    const Time end = budget_end_.value_or(deadline_);
    if (end == Time::max() || runs_ == 0) return now;
    const Duration needed = spent_ / runs_ * now.waiting / jobs_;
    now.left = std::max(Duration{}, std::min(needed, end - Clock::now()));
    return now;
}

void TrialQueue::work() {
    try {
        while (runner_ && (running_ > 0 || !waiting_.empty())) {
            if (Clock::now() >= deadline_) return runner_.reset();
            start_jobs();
            progress_(progress());
            runner_->drain(interrupts_, Clock::now() + between_updates);
        }
    } catch (const std::exception&) {
        interruption_ = std::current_exception();
        runner_.reset();
    }
}

}  // namespace faultrun::explore
