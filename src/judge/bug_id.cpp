// Names the bug behind a failure. A signature tells where the fault landed. An id tells what must
// be mended, so that all the faults which one mistake lets through share it.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <span>

#include "judge/signature.hpp"
#include "judge/trial.hpp"
#include "sys/hash.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

std::string without_spaces(std::string text) {
    std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
    return text;
}

// What the faults were, as far as it makes another bug.
enum class Cause : std::uint8_t { error, delay, signal, killed_child };

class BugNamer {
public:
    BugNamer(const TrialRun& run, const SourceLines& source) : run_(run), source_(source) {}

    std::vector<std::string> keys(Outcome outcome) const {
        if (outcome == Outcome::crash) {
            if (std::string crash = crash_place(); !crash.empty()) return {std::move(crash)};
        }
        if (const auto& cut = run_.seen.power_cut; cut && cut->worst)
            return {cut_file(*cut->worst)};
        if (hits_.empty()) return {effect_name(run_.scenario.faults.back().effect)};
        const Injection& first = hits_.front();
        const Cause cause = cause_of(first);
        const std::string kind = fmt::format("{} ", static_cast<int>(cause));
        if (cause == Cause::delay) return {kind + worker_of(first)};
        // However a save is cut short, the mistake is that the file could be left half written.
        if (outcome == Outcome::unrecoverable || outcome == Outcome::broken_invariant)
            return each_hit(file_shape);
        if (outcome == Outcome::orphans) return {kind + orphan_programs()};
        // Where the others then wait is up to the scheduler.
        if (outcome == Outcome::hang && cause == Cause::error && !is_waiter(first))
            return {kind + worker_of(first)};
        if (cause != Cause::error) return {kind + program_of(first.thread.process)};
        return each_hit([this](const Injection& it) { return place_of(it); });
    }

    // The addresses from which the first failed call was made.
    std::string code(Outcome outcome) const {
        constexpr std::size_t depth = 3;
        const bool is_by_place = outcome == Outcome::silent_loss || outcome == Outcome::busy_loop;
        if (!is_by_place || hits_.empty() || cause_of(hits_.front()) != Cause::error) return "";
        const std::vector<const Frame*> own = own_frames(hits_.front().stack);
        if (own.empty() || own.front()->line > 0) return "";
        std::string text(outcome_name(outcome));
        for (const Frame* frame : std::span(own).first(std::min(own.size(), depth)))
            text += fmt::format(" {}+{:x}", frame->module, frame->offset);
        return text;
    }

private:
    Cause cause_of(const Injection& hit) const {
        const Effect& effect = run_.scenario.faults.at(hit.fault).effect;
        if (std::holds_alternative<Delay>(effect)) return Cause::delay;
        const auto* cancel = std::get_if<Cancel>(&effect);
        if (cancel == nullptr) return Cause::error;
        const bool takes_all = cancel->target == Cancel::Target::group;
        return hit.thread.process == root_process || takes_all ? Cause::signal
                                                               : Cause::killed_child;
    }

    std::vector<std::string> each_hit(
        const std::function<std::string(const Injection&)>& key) const {
        std::vector<std::string> all;
        for (const Injection& hit : hits_) {
            // Only so many hits have their stacks taken.
            if (hit.stack.frames.empty() && !all.empty()) continue;
            if (std::string text = key(hit); !sys::contains(all, text))
                all.push_back(std::move(text));
        }
        return all;
    }

    std::string text_of(const std::string& file, int line) const {
        const std::vector<std::string>& lines = source_(file);
        return line > 0 && line <= std::ssize(lines) ? without_spaces(lines[line - 1]) : "";
    }

    // A line goes by its text, and by how often that text has come since its function began.
    std::string line_key(const std::string& file, int line, const std::string& function) const {
        const std::string text = text_of(file, line);
        if (text.empty()) return "";
        const std::string start = function.substr(function.find_last_of(":.") + 1) + '(';
        int twins = 0;
        for (int earlier = line - 1; earlier > 0; --earlier) {
            const std::string other = text_of(file, earlier);
            if (start.size() > 1 && sys::contains(other, start)) break;
            twins += other == text ? 1 : 0;
        }
        return fmt::format("{} {} {} {}", sys::base_name(file), function, twins, text);
    }

    // A line that returns the call's result leaves the handling to its caller.
    const Frame* responsible_frame(const Stack& stack) const {
        const std::vector<const Frame*> own = own_frames(stack);
        const auto handles = std::ranges::find_if(own, [this](const Frame* it) {
            return !text_of(it->file, it->line).starts_with("return");
        });
        if (handles != own.end()) return *handles;
        const Frame* leading = leading_frame(stack);
        if (own.empty()) return leading != nullptr && !leading->is_native() ? leading : nullptr;
        return own.front();
    }

    std::string program_of(const std::string& lineage) const {
        const auto found = std::ranges::find(launch_.processes, lineage, &ProcessRecord::lineage);
        return found == launch_.processes.end() ? "" : name_shape(found->program);
    }

    // Without a source line, all that one function does to a file is one place. An address would
    // not outlast a new build.
    std::string place_of(const Injection& hit) const {
        const Frame* frame = responsible_frame(hit.stack);
        if (frame != nullptr) {
            std::string key = line_key(frame->file, frame->line, frame->function);
            if (!key.empty()) return key;
        }
        return fmt::format("{} {} {}", program_of(hit.thread.process),
                           frame != nullptr ? frame->function : "", file_shape(hit));
    }

    static std::string file_shape(const Injection& hit) {
        return hit.temporary ? "temporary" : name_shape(hit.place);
    }

    // A file that is overwritten in place is the same bug under a cut as under a kill.
    static std::string cut_file(const FailedState& state) {
        if (state.overwrite) return name_shape(state.overwrite->path);
        const std::string file = state.destroyed       ? state.destroyed->path
                                 : state.files.empty() ? ""
                                                       : state.files.front().path;
        return "unsynced " + name_shape(file);
    }

    // The work that a thread or child was started for.
    std::string worker_of(const Injection& hit) const {
        const std::vector<const Frame*> own = own_frames(hit.stack);
        return program_of(hit.thread.process) + ' ' + (own.empty() ? "" : own.back()->function);
    }

    bool is_waiter(const Injection& hit) const {
        return !launch_.blocked.empty() && launch_.blocked.front().thread == hit.thread;
    }

    // Which of them have started by then is up to the scheduler.
    std::string orphan_programs() const {
        return launch_.orphans.empty() ? "" : program_of(launch_.orphans.front());
    }

    // Empty if the crash has no place of its own.
    std::string crash_place() const {
        const ProcessRecord* origin = launch_.processes.empty()
                                          ? nullptr
                                          : origin_of_crash(launch_, launch_.processes.front());
        if (origin == nullptr) return "";
        const std::string kind = run_.names_its_cause() ? "named " : "";
        if (const RaisedException* raised = last_exception(launch_, origin->lineage)) {
            const std::string& location = raised->exception.location;
            const std::string file = location.substr(0, location.find(':'));
            if (file.empty()) return "";
            int line = 0;
            const char* end = location.data() + location.size();
            std::from_chars(std::min(location.data() + file.size() + 1, end), end, line);
            const std::string key = line_key(file, line, "");
            return kind +
                   (key.empty() ? std::string(sys::base_name(file)) + raised->exception.type : key);
        }
        const Frame* frame = origin->ended_by.is_own_doing() ? own_frame(origin->stack) : nullptr;
        return frame == nullptr ? "" : line_key(frame->file, frame->line, frame->function);
    }

    const TrialRun& run_;
    const SourceLines& source_;
    const Launch& launch_ = run_.seen.program();
    // At depth 2, the bug is in the handling of the first fault, which the second one hits.
    std::vector<Injection> hits_ = [this] {
        std::vector<Injection> hits = launch_.injections;
        std::erase_if(hits, [this](const Injection& it) {
            return it.fault + 1 != run_.scenario.faults.size();
        });
        return hits;
    }();
};

}  // namespace

BugIds bug_ids(const TrialRun& run, Outcome outcome, const SourceLines& source) {
    const Launch& launch = run.seen.program();
    const std::string program = name_shape(launch.executable) + ' ' + script_of(run.scenario);
    const BugNamer namer(run, source);
    std::vector<std::string> ids = namer.keys(outcome);
    for (std::string& id : ids)
        id = sys::hash_text(fmt::format("{}\n{}\n{}", program, outcome_name(outcome), id))
                 .substr(0, 12);
    return {ids, namer.code(outcome)};
}

}  // namespace faultrun::judge
