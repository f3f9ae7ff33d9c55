#include "story/notes.hpp"

#include "sys/lookup.hpp"

namespace faultrun::story {

std::vector<std::string> notes_of(const JudgedRun& finished) {
    const model::Observation& run = finished.run;
    std::vector<std::string> notes;
    const auto add = [&](const std::string& note) {
        if (!note.empty() && !sys::contains(notes, note)) notes.push_back(note);
    };
    for (const std::string& note : run.notes) add(note);
    // The run's own list has a limit, and these decide the verdict.
    for (const std::string& note : run.unimitated) add(note);
    for (const model::Injection& it : run.injections) add(it.stack.note);
    for (const model::BlockedThread& it : run.blocked) add(it.stack.note);
    for (const model::ProcessRecord& it : run.processes) add(it.stack.note);
    if (finished.baseline == nullptr) return notes;
    for (const std::string& note : finished.baseline->notes) {
        if (!sys::contains(notes, note)) add("without faults: " + note);
    }
    return notes;
}

}  // namespace faultrun::story
