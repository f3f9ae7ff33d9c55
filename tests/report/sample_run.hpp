// A run put together by hand, judged as a real one is, for tests of what the story says of it.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "scenario/load.hpp"
#include "story/story.hpp"

namespace faultrun::test {

class SampleRun {
public:
    using Kind = model::TimelineEvent::Kind;

    /// `yaml` is a scenario without its `run`. At first the program exits with 0 and meets no
    /// fault.
    explicit SampleRun(const std::string& yaml)
        : scenario(scenario::load_text("run: app\n" + yaml, "s.yaml", {}).at(0)) {
        seen.faults.resize(scenario.faults.size(), {.opened = true});
        seen.exit = sys::Exit{};
        seen.duration = std::chrono::seconds(1);
        seen.processes.push_back({.lineage = "1", .program = "app", .ended = seen.duration});
    }

    /// Each step comes a millisecond after the one before.
    model::Injection& hit(const std::string& syscall, const std::string& result,
                          const std::string& thread = "1:1", std::size_t fault = 0) {
        model::FaultRecord& record = seen.faults.at(fault);
        ++record.fired;
        const std::uint64_t nth = ++record.matched;
        record.hits.push_back({nth, "out", nth});
        return seen.injections.emplace_back(
            model::Injection{.fault = fault,
                             .time = step(Kind::injection, thread, syscall + ": " + result),
                             .thread = thread,
                             .syscall = syscall,
                             .target = "out",
                             .place = "out",
                             .result = result,
                             .nth = nth});
    }

    void raises(const std::string& thread, const model::Exception& exception) {
        seen.exceptions.push_back(
            {step(Kind::exception, thread, "raised " + exception.type), thread, exception});
    }

    void says(const std::string& line, const std::string& thread = "1:1") {
        seen.error_lines.push_back({tick(), thread, line});
    }

    void thread_ends(const std::string& thread) { step(Kind::thread_end, thread, "ended"); }

    model::ProcessRecord& ends(const std::string& lineage, sys::Exit exit,
                               const std::string& sender = "") {
        const Duration time = step(Kind::process_end, lineage + ":1", exit.describe());
        if (lineage == "1") seen.exit = exit;
        return (lineage == "1" ? seen.processes.front() : seen.processes.emplace_back()) = {
                   lineage, "app", time, exit, sender, {}};
    }

    void times_out(const model::Activity& activity) {
        seen.ending = model::Ending::timeout;
        seen.exit.reset();
        seen.processes.front().ended.reset();
        seen.activity = activity;
    }

    void hangs_in(const std::string& syscall, const std::string& waits_for) {
        times_out({.idle = true});
        seen.blocked.push_back({.thread = "1:1", .syscall = syscall, .waits_for = waits_for});
    }

    /// Adds a baseline that survives at once.
    model::Observation& healthy() { return baseline.emplace(SampleRun("").seen); }

    Duration step(Kind kind, const std::string& thread, const std::string& text) {
        seen.timeline.push_back({kind, tick(), thread, text});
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
    Duration tick() { return now_ += std::chrono::milliseconds(1); }

    Duration now_{};
};

/// A run of a scenario with these faults, in YAML's flow style.
inline SampleRun with_faults(const std::string& faults) {
    return SampleRun("faults: [" + faults + "]\n");
}

}  // namespace faultrun::test
