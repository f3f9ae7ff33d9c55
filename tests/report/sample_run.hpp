// A run put together by hand, judged as a real one is, for tests of what the story says of it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "scenario/load.hpp"
#include "story/story.hpp"

namespace faultrun::test {

class SampleRun {
public:
    /// `yaml` is a scenario without its `run`. At first the program exits with 0 and meets no
    /// fault.
    explicit SampleRun(const std::string& yaml)
        : scenario(scenario::load_text("run: app\n" + yaml, "s.yaml", {}).at(0)) {
        seen.faults.resize(scenario.faults.size(), {.opened = true});
        launch().exit = sys::Exit{};
        launch().duration = std::chrono::seconds(1);
        launch().processes.push_back(
            {.lineage = "1", .program = "app", .ended = launch().duration});
    }

    /// The one that the other members add to.
    Launch& launch() { return seen.launches.back(); }

    /// Starts a recovery, which at first exits with 0.
    void recovers() {
        seen.launches.push_back(SampleRun("").launch());
        launch().start = std::exchange(now_, {});
    }

    /// Each step comes a millisecond after the one before.
    Injection& hit(const std::string& syscall, const CallResult& result,
                   const ThreadId& thread = {}, std::size_t fault = 0) {
        FaultRecord& record = seen.faults.at(fault);
        ++record.fired;
        const std::uint64_t nth = ++record.matched;
        record.hits.push_back({nth, "out", nth});
        return launch().injections.emplace_back(
            Injection{.fault = fault,
                      .time = step(CallEnded{true, syscall, "", result}, thread),
                      .thread = thread,
                      .syscall = syscall,
                      .target = "out",
                      .place = "out",
                      .result = result,
                      .nth = nth});
    }

    void raises(const ThreadId& thread, const Exception& exception) {
        launch().exceptions.push_back(
            {step(ExceptionPrinted{exception.type}, thread), thread, exception});
    }

    void says(const std::string& line, const ThreadId& thread = {}) {
        launch().error_lines.push_back({tick(), thread, line});
    }

    void thread_ends(const ThreadId& thread) { step(ThreadEnded{}, thread); }

    ProcessRecord& ends(const std::string& lineage, sys::Exit exit, const Sender& sender = {}) {
        const Duration time = step(ProcessEnded{exit, sender}, {lineage});
        if (lineage == "1") launch().exit = exit;
        std::vector<ProcessRecord>& processes = launch().processes;
        return (lineage == "1" ? processes.front() : processes.emplace_back()) = {
                   lineage, "app", time, exit, sender, {}};
    }

    void times_out(const Activity& activity) {
        launch().ending = Ending::timeout;
        launch().exit.reset();
        launch().processes.front().ended.reset();
        launch().activity = activity;
    }

    void hangs_in(const std::string& syscall, Wait::For what) {
        times_out({.idle = true});
        launch().blocked.push_back({.syscall = syscall, .wait = {what}});
        if (what == Wait::For::connection) launch().blocked.back().wait.files = {{"socket", 3}};
    }

    /// Adds a baseline that survives at once.
    model::Observation& healthy() { return baseline.emplace(SampleRun("").seen); }

    Duration tick() { return now_ += std::chrono::milliseconds(1); }

    Duration step(const decltype(TimelineEvent::what)& what, const ThreadId& thread = {}) {
        launch().timeline.push_back({tick(), thread, what});
        return now_;
    }

    template <class Tell>
    auto told(const Tell& tell) const {
        const model::Observation* other = baseline ? &*baseline : nullptr;
        const judge::Judgement judgement = judge::judge(scenario, seen, other);
        return tell(story::JudgedRun{scenario, seen, other, judgement});
    }

    /// The lines of one section of the story, joined by line breaks.
    std::string operator[](const std::string& label) const {
        std::string text;
        for (const story::Section& section : told(story::story)) {
            if (section.label != label) continue;
            for (const std::string& line : section.lines) text += (text.empty() ? "" : "\n") + line;
        }
        return text;
    }

    model::Scenario scenario;
    model::Observation seen;
    std::optional<model::Observation> baseline;

private:
    Duration now_{};
};

/// A run of a scenario with these faults, in YAML's flow style.
inline SampleRun with_faults(const std::string& faults) {
    return SampleRun("faults: [" + faults + "]\n");
}

}  // namespace faultrun::test
