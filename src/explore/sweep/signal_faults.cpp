// The signals that a program and its children may get.

#include "explore/sites/housekeeping.hpp"
#include "explore/sweep/candidate_faults.hpp"
#include "run/steps/command.hpp"

namespace faultrun::explore {

namespace {

using Victim = Cancel::Target;

bool has_signal(std::uint64_t signals, int signal) {
    return (signals >> (signal - 1) & 1) != 0;
}

bool may_block(const Place& place) {
    return place.is(sys::Family::wait) || (place.is_channel() && place.site.blocking);
}

bool writes_file(const Place& place) {
    return place.is_file() && place.is(sys::Family::write);
}

// Where a signal lands matters only if it can leave a file half written.
CandidateFault signal_at(const Place& place, const Cancel& cancel, double rank) {
    if (writes_file(place) && place.has_state()) return {cancel, rank};
    return {.effect = cancel, .rank = rank, .at = {Occurrence::middle}, .is_sampled = true};
}

void add_kill_of_all(const Place& place, Candidates& candidates) {
    const CallSite& site = place.site;
    const bool changes_file = place.is_file() && site.changes && site.stream < 0;
    const bool answers = !site.local.empty() && place.is(sys::Family::write);
    if (!place.has_state() || (!changes_file && !answers)) return;
    const bool is_many = place.map.has_children();
    candidates.push_back({.effect = Cancel{SIGKILL, is_many ? Victim::group : Victim::process},
                          .rank = place.is(sys::Family::open) ? rank::unlikely : rank::likely - 4,
                          .variant = is_many ? "of all" : ""});
}

void add_requests_to_stop(const Place& place, Candidates& candidates) {
    const bool has_children = place.map.has_children();
    // A lone process that a signal simply kills can break nothing but its files.
    const bool matters = has_children || place.has_state();
    const double bias = (may_block(place) ? 0 : 10) + (place.site.main_thread ? 0 : 10);
    // The shell around a command line is not the user's program, and passes no signal on.
    const auto* shell = std::get_if<ShellCommand>(&place.scenario.run);
    const bool wrapped = shell != nullptr && !run::as_simple_command(shell->text);
    for (const int signal : {SIGTERM, SIGINT}) {
        const bool handled = has_signal(place.site.handled, signal);
        if (!may_block(place) && !matters && !handled) continue;
        // Ctrl-C reaches the whole job.
        const bool to_all = has_children && (signal == SIGINT || wrapped);
        const double rank = !matters && !handled ? rank::remote
                            : signal == SIGTERM  ? rank::likely + 5
                                                 : rank::plausible + 5;
        candidates.push_back(
            signal_at(place, {signal, to_all ? Victim::group : Victim::process}, rank + bias));
    }
}

void add_handled_signals(const Place& place, Candidates& candidates) {
    const CallSite& site = place.site;
    for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH}) {
        if (!has_signal(site.handled, signal) || is_reserved(site, signal)) continue;
        // A signal by which its processes talk to each other does not come from outside.
        if (has_signal(place.map.own_signals(), signal)) continue;
        CandidateFault& handled = candidates.emplace_back(signal_at(
            place, {signal, site.main_thread ? Victim::process : Victim::thread}, rank::plausible));
        // A pipe of the program's own may never fill, but one that leads outside can.
        handled.interrupts = place.is_external() && has_signal(site.interrupting, signal);
        handled.is_sampled = !handled.interrupts;
    }
}

}  // namespace

void add_signals(const Place& place, Candidates& candidates) {
    add_kill_of_all(place, candidates);
    if (!may_block(place) && !writes_file(place)) return;
    if (place.site.process != root_process) {
        candidates.push_back(
            signal_at(place, {SIGKILL}, rank::likely + (place.site.main_thread ? 0 : 5)));
        return;
    }
    add_requests_to_stop(place, candidates);
    if (may_block(place)) add_handled_signals(place, candidates);
}

}  // namespace faultrun::explore
