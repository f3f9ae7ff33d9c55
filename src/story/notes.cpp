// What faultrun could not follow or imitate in a run.

#include "story/power_cut.hpp"
#include "story/sections.hpp"
#include "story/tasks.hpp"
#include "sys/lookup.hpp"

namespace faultrun::story {

std::vector<std::string> notes_of(const JudgedRun& judged) {
    const Observation& run = judged.run;
    std::vector<std::string> notes;
    const auto add = [&](const std::string& note) {
        if (!note.empty() && !sys::contains(notes, note)) notes.push_back(note);
    };
    for (const std::string& note : run.notes) add(note);
    // The run's own list has a limit, and these decide the verdict.
    for (const std::string& note : run.unimitated) add(note);
    for (const std::string& note : cut_notes(judged)) add(note);
    for (const Launch& launch : run.launches) {
        for (const Injection& it : launch.injections) add(it.stack.note);
        for (const BlockedThread& it : launch.blocked) {
            if (!only_serves_tasks(launch, it)) add(it.stack.note);
        }
        for (const WaitingTasks& it : launch.tasks) add(it.stack.note);
        for (const ProcessRecord& it : launch.processes) add(it.stack.note);
    }
    if (run.power_cut && run.power_cut->worst) {
        const FailedState& state = *run.power_cut->worst;
        if (state.next) add(state.next->stack.note);
        for (const LostCalls& it : state.lost) add(it.first.stack.note);
    }
    if (judged.baseline == nullptr) return notes;
    for (const std::string& note : judged.baseline->notes) {
        if (!sys::contains(notes, note)) add("without faults: " + note);
    }
    return notes;
}

}  // namespace faultrun::story
