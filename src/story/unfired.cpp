// Why the program never met a fault, and the nearest calls and paths that it did use.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "model/fault_traits.hpp"
#include "story/call_table.hpp"
#include "story/sections.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

constexpr std::size_t calls_shown = 5;
constexpr std::size_t unfired_faults_shown = 8;

double likeness(std::string_view a, std::string_view b) {
    const auto longer = static_cast<double>(std::max({a.size(), b.size(), std::size_t{1}}));
    return 1 - static_cast<double>(sys::edit_distance(a, b)) / longer;
}

// The more of the selector a call meets, or nearly meets, the higher.
double nearness(const Selector& selector, const CallCount& call) {
    const sys::Syscall* syscall = sys::find_syscall(call.syscall);
    if (syscall == nullptr) return 0;
    const auto names = [&](sys::Family family) { return sys::in_family(*syscall, family); };
    double score = std::ranges::any_of(selector.families, names) ||
                           std::ranges::count(selector.syscalls, syscall->number) > 0
                       ? 2
                       : 0;
    if (!selector.path.empty()) {
        score += sys::glob_covers(selector.path, call.target)
                     ? 4
                     : 3 * std::max(likeness(selector.path, call.target),
                                    likeness(sys::base_name(selector.path),
                                             sys::base_name(call.target)));
    }
    if (!selector.address.empty()) score += 3 * likeness(selector.address, call.target);
    if (!selector.local.empty() && call.kind == Kind::socket) score += 3;
    if (std::ranges::count(selector.descriptors, call.fd) > 0) score += 3;
    if (!selector.streams.empty() && call.stream) score += 2;
    if (selector.process == call.thread.process) score += 1;
    // What a runtime reads to start up is seldom what was meant.
    const bool is_own = !call.target.empty() && !call.target.starts_with('/');
    return score + (is_own ? 1 : 0);
}

bool acts_on_processes(const Fault& fault) {
    return std::holds_alternative<Cancel>(fault.effect) ||
           std::holds_alternative<FdLimit>(fault.effect) ||
           std::holds_alternative<ServiceDown>(fault.effect);
}

bool counts_from_ready(const Scenario& scenario, const Fault& fault) {
    return scenario.ready.is_given() && !fault.timing.after && fault.timing.during == Phase::run;
}

// Why the run never came to the part that the fault is for. Empty if it did.
std::string why_out_of_reach(const JudgedRun& judged, std::size_t index) {
    if (judged.launch_of(index) == nullptr) return "the recovery was never started";
    if (counts_from_ready(judged.scenario, judged.scenario.faults[index]) &&
        !judged.program().ready)
        return "the program never got ready, and calls count only from then on";
    return "";
}

std::string why_none_matched(const JudgedRun& judged, const Fault& fault,
                             const FaultRecord& record) {
    if (begins_at_trigger(fault, judged.scenario.is_server())) {
        if (acts_on_processes(fault) && !record.closed)
            return "no process that it is meant for was there at its `after`";
        return record.closed ? "its `until` came first, or nothing that matches was open"
                             : "nothing that matches was open at its `after`";
    }
    const auto* cancel = std::get_if<Cancel>(&fault.effect);
    std::string text = cancel != nullptr && cancel->blocked
                           ? "no matching call was blocked for " + duration_text(*cancel->blocked)
                           : "no call matched";
    const bool passes_over =
        std::holds_alternative<Errno>(fault.effect) || std::holds_alternative<Short>(fault.effect);
    if (passes_over && fault.selector.default_calls && !fault.selector.has_target())
        text += " that the kernel could fail in this way";
    if (fault.timing.during == Phase::recover) text += " in the recovery";
    if (counts_from_ready(judged.scenario, fault)) text += " once the program was ready";
    if (fault.timing.after) text += " after its `after`";
    if (record.closed)
        text += fault.timing.after ? " and before its `until`" : " before its `until`";
    const std::string& thread = fault.selector.thread;
    if (thread.empty() || thread == "main" || thread == "other") return text;
    const bool has_python = std::ranges::any_of(judged.program().processes, [](const auto& it) {
        return it.program.starts_with("python");
    });
    return fmt::format("{} (`thread` goes by the kernel's names{})", text,
                       has_python ? ", and Python before 3.14 sets none" : "");
}

std::string reason(const JudgedRun& judged, const Fault& fault, const FaultRecord& record) {
    if (!record.opened) return "its `after` was never met";
    if (record.outranked) return "an earlier fault took its call";
    if (record.matched == 0) return why_none_matched(judged, fault, record);
    const std::string matched = sys::counted(record.matched, "call") + " matched";
    if (fault.timing.last) {
        return matched +
               ", and the last of the run without faults did not come or could not be hit";
    }
    if (const std::uint64_t nth = fault.timing.nth.value_or(1); record.matched < nth)
        return fmt::format("only {}, and nth is {}", matched, nth);
    if (fault.timing.probability.value_or(1) < 1)
        return matched + ", and chance spared all that could be hit";
    return matched +
           (fault.timing.nth.value_or(1) > 1 ? ", and none from the nth on" : ", and none") +
           " could be hit in this way";
}

// For an event that began.
std::string why_unmet(const Effect& effect) {
    if (loses_data(effect)) return "the program changed nothing on that disk";
    if (std::holds_alternative<FdLimit>(effect))
        return "no call ran into the limit while it lasted";
    if (std::holds_alternative<ServiceDown>(effect))
        return "the program neither connected while it lasted nor used an older connection";
    if (std::holds_alternative<PeerReset>(effect)) return "no reply came that it could discard";
    if (fault_type(effect).target == Kind::socket)
        return "the program used no such connection while it lasted";
    return "no call or store touched it while it lasted";
}

// The paths that calls acted on or that the run left, with the folders above them.
std::set<std::string> known_paths(const Observation& run) {
    std::set<std::string> paths(run.files.begin(), run.files.end());
    for (const CallCount& call : run.calls) {
        if (call.kind != Kind::file) continue;
        for (std::filesystem::path path = call.target; path.has_relative_path();
             path = path.parent_path())
            paths.insert(path);
    }
    return paths;
}

// Empty if there is nothing to suggest.
std::string path_hint(const Observation& run, std::string wanted) {
    if (wanted.empty()) return "";
    if (wanted.starts_with(run.directory + '/') && !run.directory.empty())
        wanted.erase(0, run.directory.size() + 1);
    const std::set<std::string> paths = known_paths(run);
    if (wanted == "." || std::ranges::any_of(paths, [&](const std::string& path) {
            return sys::glob_covers(wanted, path).has_value();
        }))
        return "that path is there, so look at when the event begins and ends";
    const std::string lower = sys::lower(wanted);
    std::pair<double, std::string> nearest;
    for (const std::string& path : paths) {
        const std::string other = sys::lower(path);
        // The same name in another folder is as likely a mistake as a wrong letter.
        const double score =
            likeness(lower, other) + likeness(sys::base_name(lower), sys::base_name(other));
        if (score > nearest.first) nearest = {score, path};
    }
    return nearest.second.empty() ? "" : "the nearest path is " + nearest.second;
}

}  // namespace

std::vector<std::string> unfired(const JudgedRun& judged) {
    std::vector<std::string> lines;
    std::size_t count = 0;
    for (std::size_t i = 0; i < judged.run.faults.size(); ++i) {
        const Fault& fault = judged.scenario.faults[i];
        const FaultRecord& record = judged.run.faults[i];
        if (record.took_effect() || ++count > unfired_faults_shown) continue;
        if (const std::string why = why_out_of_reach(judged, i); !why.empty()) {
            lines.push_back(fmt::format("{} never fired: {}", fault.text, why));
            continue;
        }
        if (record.untouched) {
            lines.push_back(fault.text + " began, but " + why_unmet(fault.effect));
            if (std::string hint = path_hint(judged.run, fault.selector.path);
                !hint.empty() && !acts_on_processes(fault))
                lines.push_back(std::move(hint));
        } else {
            lines.push_back(
                fmt::format("{} never fired: {}", fault.text, reason(judged, fault, record)));
        }
        // Such a fault selects no call.
        if (acts_on_processes(fault) && begins_at_trigger(fault, judged.scenario.is_server()))
            continue;

        std::vector<std::pair<double, const CallCount*>> ranked;
        for (const CallCount& call : judged.run.calls)
            ranked.emplace_back(-nearness(fault.selector, call), &call);
        std::ranges::sort(ranked);
        ranked.resize(std::min(ranked.size(), calls_shown));
        if (!ranked.empty())
            lines.emplace_back("the nearest calls that were seen (`faultrun calls` lists all):");
        for (const auto& [score, call] : ranked) {
            const bool needs_fd = call->drained && !fault.selector.has_fd();
            lines.push_back(
                fmt::format("  {}{}", call_text(*call),
                            needs_fd ? ", which only `fd: " + call->target + "` selects" : ""));
        }
    }
    if (count > unfired_faults_shown)
        lines.push_back(fmt::format("and {} more", count - unfired_faults_shown));
    return lines;
}

}  // namespace faultrun::story
