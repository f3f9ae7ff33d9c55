#include "story/power_cut.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "story/evidence.hpp"
#include "story/phrases.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;
using CallKind = DiskCall::Kind;

const FailedState* failed_state(const JudgedRun& judged) {
    const auto& cut = judged.run.power_cut;
    return cut && cut->worst ? &*cut->worst : nullptr;
}

std::string with_place(const DiskCall& call) {
    const std::string place = place_in_code(call.stack);
    return phrase(call) + (place.empty() ? "" : ", at " + place);
}

// "the rename at train.py:31"
std::string briefly(const DiskCall& call) {
    const Frame* frame = leading_frame(call.stack);
    if (frame == nullptr || frame->line == 0 || frame->runtime)
        return call.kind == CallKind::rename ? "the rename to " + call.to : phrase(call);
    return fmt::format("the {} at {}:{}", noun_of(call), sys::base_name(frame->file), frame->line);
}

std::string moment_text(const FailedState& state) {
    return state.next ? "just before " + phrase(*state.next) + " returned"
                      : "just after the program had ended";
}

// Writes from one line of code to one file are told as one.
Lines lost_lines(const FailedState& state) {
    Lines lines;
    for (const LostCalls& it : state.lost) {
        const std::string place = place_in_code(it.first.stack);
        lines.push_back(it.count == 1 ? with_place(it.first)
                                      : fmt::format("{} writes of {} bytes in all to {}{}{}",
                                                    it.count, it.bytes, it.first.path,
                                                    place.empty() ? "" : ", at ", place));
    }
    if (state.grain >= Grain::pages && !lines.empty()) lines.front().insert(0, "all or part of ");
    if (state.lost_left_out > 0)
        lines.push_back("and " + sys::counted(state.lost_left_out, "more call"));
    return lines;
}

std::string file_text(const DamagedFile& file) {
    if (!file.size) return file.path + " is not there";
    const std::string size = sys::counted(*file.size, "byte");
    if (!file.expected)
        return file.path + " is still there" + (file.is_folder ? "" : ", with " + size);
    if (file.is_older_file)
        return file.path + " is still the earlier " +
               (file.is_folder ? "folder" : "file, of " + size);
    if (*file.size == 0 && *file.expected > 0)
        return fmt::format("{} is empty, and should have {}", file.path,
                           sys::counted(*file.expected, "byte"));
    Lines flaws;
    if (file.zeros > 0) flaws.push_back(fmt::format("{} are zeros", file.zeros));
    if (file.stale > 0) flaws.push_back(fmt::format("{} are older data", file.stale));
    if (flaws.empty() && file.size == file.expected) return file.path + " has its earlier mode";
    return fmt::format(
        "{} has {}{}{}{}", file.path, size,
        file.size == file.expected ? "" : fmt::format(" in place of {}", *file.expected),
        flaws.empty() ? "" : ", of which ", fmt::join(flaws, " and "));
}

Lines odds_of(const FailedState& state) {
    if (state.lost.empty())
        return {"on any file system: nothing is lost, so `kill -9` at that moment does the same"};
    if (state.needs_posix) {
        return {
            "not on ext4 or XFS, which keep these changes in order; POSIX allows it, and btrfs "
            "does the like"};
    }
    if (state.grain == Grain::sectors) {
        return {"on ext4 and XFS, on a disk that writes 512 bytes at a time",
                "rare: the cut must come while that page is being written"};
    }
    const bool is_renamed_over = state.lost.front().first.kind == CallKind::write &&
                                 state.kept_same_file && state.kept->kind == CallKind::rename &&
                                 state.kept->replaces;
    const std::string where =
        is_renamed_over ? "on XFS; ext4 and btrfs mostly hide it, since they write a file "
                          "out when it is renamed over another"
        : state.grain == Grain::pages ? "on ext4 and XFS"
                                      : "on ext4, XFS and btrfs";
    if (state.grain == Grain::pages)
        return {where, "less likely: the kernel must have written only some of the file's pages"};
    if (state.lost.front().first.kind != CallKind::write)
        return {where, "likely: such a change waits in memory for 5 to 30 seconds"};
    const bool is_overtaken = state.kept && state.kept->kind != CallKind::write;
    return {where, is_overtaken
                       ? "likely: data waits in memory for up to 30 seconds, and names may "
                         "reach the disk long before"
                       : "likely: data waits in memory for up to 30 seconds"};
}

// Whether the checks miss something that was promised, and do not just find the files unfit.
bool is_lost_promise(const JudgedRun& judged, const FailedState& state) {
    return judged.judgement.outcome() == Outcome::silent_loss ||
           (!state.kept && !state.overwrite && state.grain == Grain::calls);
}

// The later call that reached the disk, if it can have a part in the harm.
const DiskCall* telling_kept(const JudgedRun& judged, const FailedState& state) {
    if (!state.kept) return nullptr;
    const bool publishes = state.kept->kind <= CallKind::rename &&
                           (state.kept_same_file || state.kept->kind != CallKind::create);
    return publishes || !is_lost_promise(judged, state) ? &*state.kept : nullptr;
}

// What the program went on to do as if the change were safe.
std::string reliance(const JudgedRun& judged, const FailedState& state) {
    if (const DiskCall* kept = telling_kept(judged, state)) return briefly(*kept);
    if (!is_lost_promise(judged, state)) return "";
    if (judged.scenario.is_server()) return "the server answers";
    if (!state.last_printed.empty()) return "the program prints '" + state.last_printed + "'";
    return judged.run.is_cut_short() ? "" : "the program exits";
}

std::string folder_of(const DiskCall& call) {
    const std::string& path = call.to.empty() ? call.path : call.to;
    const std::size_t slash = path.rfind('/');
    return slash == path.npos ? "the run directory" : "the folder " + path.substr(0, slash);
}

std::string in_place_advice(const DiskCall& call) {
    return fmt::format(
        "{} destroys the old contents before the new are safe: write a new file, sync it, and "
        "rename it to {}",
        briefly(call), call.path);
}

}  // namespace

std::string_view noun_of(const DiskCall& call) {
    if (call.kind == CallKind::resize) return call.replaces ? "truncation" : "resizing";
    if (call.kind == CallKind::write && call.syscall == "mmap") return "store through the mapping";
    constexpr std::array<std::string_view, 9> nouns{
        "creation", "link",  "removal", "rename",     "change of attributes",
        "",         "write", "sync",    "failed sync"};
    return nouns.at(static_cast<std::size_t>(call.kind));
}

std::string phrase(const DiskCall& call) {
    if (call.kind == CallKind::rename)
        return fmt::format("the rename of {} to {}", call.path, call.to);
    if (call.kind == CallKind::write) {
        return fmt::format("the {} of {} to {}", call.syscall == "mmap" ? "store" : "write",
                           sys::counted(call.bytes, "byte"), call.path);
    }
    return fmt::format("the {} of {}", noun_of(call),
                       call.path.empty()  ? "the disk"
                       : call.path == "." ? "the run directory"
                                          : call.path);
}

std::string states_text(std::uint64_t tried, std::uint64_t failed, std::uint64_t untested) {
    return fmt::format("({}{}{})",
                       failed > 0 ? fmt::format("{} of {} {}", failed, sys::counted(tried, "state"),
                                                failed == 1 ? "fails" : "fail")
                                  : sys::counted(tried, "state"),
                       untested > 0 ? ", " : "",
                       untested > 0 ? fmt::format("{} untested", untested) : "");
}

Lines cut_lines(const JudgedRun& judged) {
    const FailedState* state = failed_state(judged);
    const Fault* fault = find_power_loss(judged.scenario);
    if (!judged.run.power_cut || fault == nullptr) return {};
    Lines lines;
    if (!names_a_moment(fault->selector, fault->timing)) {
        const std::string& path = fault->selector.path;
        const bool after_exit = std::get<PowerLoss>(fault->effect).after_exit;
        lines.push_back(fmt::format("power-loss on {}, {}",
                                    path.empty() || path == "." ? "the run directory" : path,
                                    state != nullptr ? moment_text(*state)
                                    : after_exit     ? "after the program had ended"
                                                     : "at every moment that can matter"));
    }
    if (const auto place = state != nullptr && state->next ? place_in_code(state->next->stack) : "";
        !place.empty())
        lines.push_back("at " + place);
    if (state != nullptr && !state->last_printed.empty()) {
        lines.push_back(fmt::format("the {} had last printed '{}'",
                                    judged.scenario.is_server() ? "workload" : "program",
                                    state->last_printed));
    }
    return lines;
}

std::vector<Section> cut_sections(const JudgedRun& judged) {
    const FailedState* state = failed_state(judged);
    if (state == nullptr || fails_without_faults(judged)) return {};
    const DiskCall* kept = telling_kept(judged, *state);
    Lines files;
    std::ranges::transform(state->files, std::back_inserter(files), file_text);
    if (state->file_count > files.size())
        files.push_back("and " + sys::counted(state->file_count - files.size(), "more path"));
    files.push_back(
        fmt::format("the files are in {}/, in the report's folder", saved_state_folder));
    return {{"lost", lost_lines(*state)},
            {"but kept", kept != nullptr ? Lines{with_place(*kept)} : Lines{}},
            {"disk", files},
            {"happens", odds_of(*state)}};
}

Lines cut_harm(const JudgedRun& judged) {
    const FailedState* state = failed_state(judged);
    if (state == nullptr || !state->destroyed) return {};
    const DestroyedFile& file = *state->destroyed;
    if (file.copy.empty())
        return {file.path +
                " was there before, and is now none of the complete versions that it had"};
    return {fmt::format("{} is gone, and its copy {} is not whole", file.path, file.copy)};
}

Lines cut_advice(const JudgedRun& judged) {
    const Observation& run = judged.run;
    const bool is_harmed = has_finding(judged, Outcome::silent_loss) ||
                           has_finding(judged, Outcome::broken_invariant) ||
                           has_finding(judged, Outcome::unrecoverable);
    if (!is_harmed || shows_nothing(judged)) return {};
    for (const Injection& it : run.program().injections) {
        if (!std::holds_alternative<WritebackFailed>(judged.scenario.faults.at(it.fault).effect))
            continue;
        return {
            "a sync that fails drops its data, and a second one succeeds without saving it: "
            "write " +
            it.target + " again, or give up"};
    }
    const FailedState* state = failed_state(judged);
    if (state == nullptr) return {};
    const bool is_loss = judged.judgement.outcome() == Outcome::silent_loss;
    if (state->lost.empty()) {
        if (state->overwrite) return {in_place_advice(*state->overwrite)};
        return {
            "no sync can prevent this: make the change in one step, as by a rename, or have the "
            "next start finish or undo it"};
    }
    const DiskCall& lost = state->lost.front().first;
    const std::string before = reliance(judged, *state);
    if (state->overwrite && !is_loss &&
        (before.empty() || state->overwrite->kind == CallKind::resize))
        return {in_place_advice(*state->overwrite)};
    if (state->lost_files > 1) {
        return {
            fmt::format("the cut loses changes to {} files at once: sync those that must last{}",
                        state->lost_files, before.empty() ? "" : " before " + before)};
    }
    if (lost.kind <= CallKind::rename) {
        return {fmt::format("sync {} after {}{}", folder_of(lost), briefly(lost),
                            before.empty() ? "" : ", before " + before)};
    }
    if (!before.empty()) return {fmt::format("sync {} before {}", lost.path, before)};
    return {
        fmt::format("a cut can leave any part of what is not yet synced: have the reader of {} "
                    "notice and drop such a part, or write a new file, sync it, and rename it",
                    lost.path)};
}

Lines cut_notes(const JudgedRun& judged) {
    if (!judged.run.power_cut) return {};
    const PowerCut& cut = *judged.run.power_cut;
    const Expectation& expect = judged.scenario.expect;
    Lines notes;
    if (cut.checks_test_nothing) {
        notes.emplace_back(
            expect.check.empty() && expect.invariant.empty()
                ? "with no invariant, check or recovery, the states test nothing"
                : "the checks also pass with the disk emptied, so they test nothing");
    }
    if (cut.pin_not_found)
        notes.emplace_back("this run does not have the pinned state, so all its states were tried");
    if (cut.gave_up)
        notes.emplace_back(
            "several recoveries ran out of time, so the other states were not tried");
    return notes;
}

}  // namespace faultrun::story
