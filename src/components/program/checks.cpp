#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <sstream>
#include <vector>

#include "components/logger/events.hpp"
#include "components/program/loads.hpp"
#include "sys/text.hpp"

namespace faultrun::components::program {
namespace {

/// Counts the things numbered 1 to `expected`, each of which should turn up once.
class Tally {
public:
    explicit Tally(int expected) : expected_(expected) {}

    void add(std::int64_t number, bool right = true) {
        if (!right || number < 1 || number > expected_) {
            ++wrong_;
        } else if (!seen_.insert(number).second) {
            ++repeated_;
        }
    }
    bool has(std::int64_t number) const { return seen_.contains(number); }
    int count() const { return static_cast<int>(seen_.size()); }

    int report(const std::string& things) const {
        auto line = fmt::format("{} of {} {}", count(), expected_, things);
        if (repeated_ > 0) line += fmt::format(", {} repeated", repeated_);
        if (wrong_ > 0) line += fmt::format(", {} wrong or out of order", wrong_);
        say(line);
        return count() == expected_ && repeated_ == 0 && wrong_ == 0 ? 0 : 1;
    }

private:
    int expected_;
    std::set<std::int64_t> seen_;
    int repeated_ = 0;
    int wrong_ = 0;
};

struct Step {
    std::int64_t number;
    bool right;
};

/// Returns the steps in the order that TensorBoard reads them: file by file, sorted by name.
std::vector<Step> steps_in(const std::string& folder) {
    std::set<std::string> files;
    if (std::filesystem::is_directory(folder)) {
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            const auto name = entry.path().filename().string();
            if (name.find("tfevents") != std::string::npos) files.insert(entry.path());
        }
    }
    std::vector<Step> steps;
    for (const auto& file : files) {
        const auto bytes = sys::read_file(file);
        if (!bytes) sys::throw_errno("cannot read " + sys::printable(file));
        for (const auto& scalar : detail::read_scalars(*bytes)) {
            steps.push_back({scalar.step, scalar.value == loss_at(scalar.step)});
        }
    }
    return steps;
}

/// A line of a run's output such as "batch 7 trained 1401181143".
struct Line {
    int number = 0;
    std::string verb;
    std::uint32_t value = 0;
};

std::vector<Line> lines_about(const std::string& subject) {
    std::vector<Line> lines;
    for (std::string text; std::getline(std::cin, text);) {
        std::istringstream words(text);
        std::string first;
        Line line;
        if (words >> first >> line.number >> line.verb && first == subject) {
            words >> line.value;
            lines.push_back(line);
        }
    }
    return lines;
}

int last_acknowledged_step() {
    int last = 0;
    for (const auto& line : lines_about("step")) {
        if (line.verb == "saved") last = std::max(last, line.number);
    }
    return last;
}

}  // namespace

int last_logged_step(const LoggerLoad& load) {
    std::int64_t last = 0;
    for (const auto& folder : {load.folder, load.spool}) {
        for (const auto& step : steps_in(folder)) last = std::max(last, step.number);
    }
    return static_cast<int>(last);
}

int check_logger(const LoggerLoad& load, LogRequirement requirement) {
    const bool partial = requirement == LogRequirement::acknowledged;
    const int expected = partial ? last_acknowledged_step() : load.steps;
    const auto wanted = [&](const Step& step) { return !partial || step.number <= expected; };

    Tally tally(expected);
    std::int64_t previous = 0;
    for (const auto& step : steps_in(load.folder)) {
        if (wanted(step)) tally.add(step.number, step.right && step.number >= previous);
        previous = step.number;
    }
    const int in_folder = tally.count();
    if (requirement != LogRequirement::all_drained) {
        // A step in both places is not a duplicate: draining overwrites the folder's copy.
        for (const auto& step : steps_in(load.spool)) {
            if (wanted(step) && !tally.has(step.number)) tally.add(step.number, step.right);
        }
    }
    std::string things = partial ? "acknowledged steps" : "steps";
    if (tally.count() > in_folder) {
        things += fmt::format(" ({} in the spool)", tally.count() - in_folder);
    }
    return tally.report(things);
}

int check_queue(const QueueLoad& load, bool accounted) {
    Tally tally(load.batches);
    for (const auto& line : lines_about("batch")) {
        if (line.verb == "trained") {
            tally.add(line.number, line.value == gradient_of(line.number));
        } else if (accounted && (line.verb == "returned" || line.verb == "unmade")) {
            tally.add(line.number);
        }
    }
    return tally.report(accounted ? "batches accounted for" : "batches");
}

int check_pool(const PoolLoad& load) {
    Tally tally(load.jobs);
    for (const auto& line : lines_about("job")) {
        if (line.verb == "gave") tally.add(line.number, line.value == gradient_of(line.number));
    }
    return tally.report("results");
}

}  // namespace faultrun::components::program
