#include "explore/sweep/candidate_faults.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cmath>
#include <csignal>
#include <functional>
#include <map>
#include <random>

#include "explore/sites/runtime_files.hpp"
#include "run/steps/command.hpp"
#include "scenario/read/variables.hpp"
#include "scenario/write.hpp"
#include "sys/names.hpp"

namespace faultrun::explore {

namespace {

using sys::Family;
using Target = Cancel::Target;
using Candidates = std::vector<CandidateFault>;

// Ranks.
constexpr double likely = 10;
constexpr double plausible = 20;
constexpr double unlikely = 35;
constexpr double remote = 60;
// An error away from the main thread has to be carried to it, and often is not.
constexpr double background_bonus = 10;
// Each further place for one kind of fault waits, so that every kind gets an early turn.
constexpr double crowding = 8;
constexpr double shuffled_within = 4;
// A lock that two threads happened to want at once is no place to come back to.
constexpr Duration real_wait = std::chrono::milliseconds(1);
// A program may rightly wait for ever for a peer that stays away.
constexpr Duration short_outage = std::chrono::milliseconds(500);

constexpr PeerReset lose_reply{PeerReset::Unread::drop};

bool has(std::uint64_t signals, int signal) {
    return (signals >> (signal - 1) & 1) != 0;
}

bool is_channel(const CallSite& site) {
    return site.kind == CallSite::Kind::pipe || site.kind == CallSite::Kind::socket;
}

// A regular file's transfers are never short but at its end or the disk's, and never interrupted.
void add_for_file(const CallSite& site, Candidates& candidates) {
    const bool is_stderr = site.stream == 2;
    const double bias = is_stderr ? unlikely : 0;
    if (site.family == Family::write) candidates.push_back({DiskFull{}, likely + bias, site.mount});
    if (!site.mount.empty() && !is_stderr) {
        const double rank = site.mount == "." ? plausible + 5 : likely - 2;
        candidates.push_back({MountLost{}, site.changes ? rank : rank + 10, site.mount});
    }
    if (site.kind != CallSite::Kind::file) return;
    if (site.family == Family::read || site.family == Family::sync)
        candidates.push_back({Errno{EIO}, likely + 4});
    if (site.family == Family::write || site.family == Family::rename)
        candidates.push_back({Errno{EIO}, plausible + bias});
}

void add_for_channel(const CallSite& site, Candidates& candidates) {
    const bool outside = site.reach == CallSite::Reach::outside;
    const bool writes = site.family == Family::write;
    if (site.family == Family::connect && outside)
        candidates.push_back({Errno{ECONNREFUSED}, plausible});
    if (!writes && site.family != Family::read) return;
    if (outside && site.kind == CallSite::Kind::socket) {
        candidates.push_back({PeerReset{}, likely});
        candidates.push_back({PeerClosed{}, likely + 1});
    } else if (writes && site.reach != CallSite::Reach::inside) {
        candidates.push_back({ReaderGone{}, site.stream == 2 ? remote : likely + 3});
    } else if (writes && site.parent_reads && site.process != "1.*") {
        candidates.push_back({kill_reader, likely + 2});
    }
    // Up to PIPE_BUF bytes are written in one piece, and so arrive in one. Only a network cuts
    // what it carries anywhere.
    const std::string& address = site.local.empty() ? site.target : site.local;
    const bool from_network = !writes && outside && site.kind == CallSite::Kind::socket &&
                              !address.empty() && !address.starts_with("unix:");
    if (from_network && site.largest > 1) {
        candidates.push_back({Short{}, plausible});
    } else if (site.largest > PIPE_BUF) {
        candidates.push_back({Short{PIPE_BUF}, unlikely});
    }
}

bool uses_port(const Service& service, const std::string& name) {
    std::string text = service.ready.port + ' ' + service.ready.check;
    if (const auto* argv = std::get_if<Argv>(&service.run)) {
        for (const std::string& word : *argv) text += ' ' + word;
    } else {
        text += ' ' + std::get<ShellCommand>(service.run).text;
    }
    for (const auto& variable : service.env) text += ' ' + variable.second;
    return scenario::mentions(text, name);
}

// The services that are known to be at the other end.
std::vector<Service> services_at(const CallSite& site, const Scenario& scenario) {
    std::vector<Service> services = scenario.services;
    const auto is_peer = [&](const Service& service) {
        if (!service.ready.port.empty()) return site.target.ends_with(':' + service.ready.port);
        return std::ranges::any_of(scenario.ports, [&](const std::string& name) {
            return scenario::mentions(site.target, name) && uses_port(service, name);
        });
    };
    std::erase_if(services, std::not_fn(is_peer));
    return services;
}

void add_outages(const CallSite& site, const Scenario& scenario, Candidates& candidates) {
    if (site.target.empty()) return;
    const std::vector<Service> known = services_at(site, scenario);
    for (const Service& service : known.empty() ? scenario.services : known) {
        candidates.push_back(
            {.effect = ServiceDown{service.name}, .rank = likely + 2, .lasts = short_outage});
    }
    if (known.empty())
        candidates.push_back({.effect = PeerDown{}, .rank = likely + 2, .lasts = short_outage});
}

bool leads_outside(const CallSite& site) {
    return site.kind == CallSite::Kind::socket && site.reach == CallSite::Reach::outside &&
           site.family != Family::accept;
}

// A trial of silence can take a whole timeout, so most come after the others.
void add_silence(const CallSite& site, Candidates& candidates) {
    if (!site.local.empty()) return candidates.push_back({PeerSilent{}, plausible});
    if (site.family == Family::read) candidates.push_back({lose_reply, likely - 1});
    // The request still arrives, so that a program that times out and repeats it is found out too.
    if (site.family == Family::write) {
        candidates.push_back({PeerSilent{PeerSilent::Direction::in}, likely});
    } else {
        candidates.push_back({PeerSilent{}, plausible});
    }
}

// Only a recovery or an invariant can tell what a program's sudden end has broken.
void add_kill(const SiteMap& map, const CallSite& site, const Scenario& scenario,
              Candidates& candidates) {
    if (!scenario.recover && scenario.expect.invariant.empty()) return;
    const bool leaves_work = site.kind == CallSite::Kind::file && site.changes && site.stream < 0;
    const bool answers = !site.local.empty() && site.family == Family::write;
    if (!leaves_work && !answers) return;
    candidates.push_back(
        {Cancel{SIGKILL, map.has_children() ? Target::group : Target::process}, likely});
}

void add_signals(const SiteMap& map, const CallSite& site, const Scenario& scenario,
                 Candidates& candidates) {
    const bool blocks = site.family == Family::wait || (is_channel(site) && site.blocking);
    const bool leaves_work = site.kind == CallSite::Kind::file && site.family == Family::write;
    if (!blocks && !leaves_work) return;
    if (site.process != "1") {
        candidates.push_back({Cancel{SIGKILL}, likely + (site.main_thread ? 0 : 5)});
        return;
    }
    // A lone process that a signal simply kills can break nothing but an invariant.
    const bool matters =
        map.has_children() || !scenario.expect.invariant.empty() || scenario.recover;
    const double bias = (blocks ? 0 : 10) + (site.main_thread ? 0 : 10);
    // The shell around a command line is not the user's program, and passes no signal on.
    const auto* shell = std::get_if<model::ShellCommand>(&scenario.run);
    const bool wrapped = shell != nullptr && !run::as_simple_command(shell->text);
    for (const int signal : {SIGTERM, SIGINT}) {
        const bool handled = has(site.handled, signal);
        if (!blocks && !matters && !handled) continue;
        // Ctrl-C reaches the whole job.
        const bool to_all = map.has_children() && (signal == SIGINT || wrapped);
        const double rank = !matters && !handled ? remote : signal == SIGTERM ? likely : plausible;
        candidates.push_back(
            {Cancel{signal, to_all ? Target::group : Target::process}, rank + bias});
    }
    for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH}) {
        if (!blocks || !has(site.handled, signal) || is_reserved(site, signal)) continue;
        // A signal by which its processes talk to each other does not come from outside.
        if (has(map.own_signals(), signal)) continue;
        CandidateFault handled{Cancel{signal, site.main_thread ? Target::process : Target::thread},
                               plausible};
        // A pipe of the program's own may never fill, but one that leads outside can.
        handled.interrupts = is_channel(site) && site.reach == CallSite::Reach::outside &&
                             has(site.interrupting, signal);
        candidates.push_back(handled);
    }
}

// The last write is the one that nobody checks. Elsewhere, most is under way in the middle.
double delay_of(const PlannedTrial& trial, const CallSite& site) {
    if (trial.occurrence == Occurrence::first) return site.count == 1 ? 2 : 9;
    const bool last_leads = site.kind == CallSite::Kind::file && site.changes && site.main_thread &&
                            trial.candidate.signal() == 0;
    return (trial.occurrence == Occurrence::last) == last_leads ? 0 : 5;
}

}  // namespace

int CandidateFault::signal() const {
    const auto* cancel = std::get_if<Cancel>(&effect);
    return cancel != nullptr ? cancel->signal : 0;
}

std::string CandidateFault::name() const {
    if (effect == Effect{kill_reader}) return "reader killed";
    if (effect == Effect{lose_reply}) return "reply lost";
    if (effect == Effect{Cancel{SIGKILL, Target::group}}) return "SIGKILL of all";
    if (const auto* down = std::get_if<ServiceDown>(&effect))
        return effect_name(effect) + ' ' + down->service;
    return signal() != 0 ? sys::signal_name(signal()) : effect_name(effect);
}

Fault PlannedTrial::fault(const SiteMap& map) const {
    Fault made = scenario::explicit_fault(candidate.effect);
    made.selector.path = candidate.path;
    made.timing.duration = candidate.lasts;
    map.aim(made, site, occurrence);
    return made;
}

std::vector<std::size_t> sites_worth_trying(const SiteMap& map, const Scenario& scenario,
                                            bool everything) {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < map.sites().size(); ++i) {
        const CallSite& site = map.sites()[i];
        const bool by_chance =
            site.syscall == "futex" && (!map.is_steady(i) || site.waited < real_wait);
        if (site.idle || by_chance || (!everything && is_housekeeping(site, scenario))) continue;
        if (!candidates_at(map, i, scenario).empty()) places.push_back(i);
    }
    return places;
}

Candidates candidates_at(const SiteMap& map, std::size_t index, const Scenario& scenario) {
    const CallSite& site = map.sites()[index];
    Candidates candidates;
    if (site.kind == CallSite::Kind::file || site.kind == CallSite::Kind::directory)
        add_for_file(site, candidates);
    if (is_channel(site)) add_for_channel(site, candidates);
    if (leads_outside(site) && site.stream < 0) add_silence(site, candidates);
    if (!site.main_thread || site.process != "1") {
        for (CandidateFault& candidate : candidates) {
            if (candidate.signal() == 0) candidate.rank -= background_bonus;
        }
    }
    if (leads_outside(site)) add_outages(site, scenario, candidates);
    add_kill(map, site, scenario, candidates);
    add_signals(map, site, scenario, candidates);
    return candidates;
}

std::vector<PlannedTrial> plan_trials(const SiteMap& map, const std::vector<std::size_t>& places,
                                      const Scenario& scenario, std::optional<std::uint64_t> seed) {
    // Busy places first: a real event is likeliest to strike there.
    std::vector<std::size_t> by_weight = places;
    std::ranges::stable_sort(by_weight, std::greater{},
                             [&](std::size_t site) { return map.sites()[site].count; });
    std::mt19937_64 random(seed.value_or(0));
    std::map<std::string, int> seen;
    std::vector<PlannedTrial> trials;
    for (const std::size_t site : by_weight) {
        for (const CandidateFault& candidate : candidates_at(map, site, scenario)) {
            const double crowd = crowding * std::log2(++seen[candidate.name()]);
            for (const Occurrence occurrence : map.occurrences(site)) {
                PlannedTrial& trial =
                    trials.emplace_back(PlannedTrial{site, candidate, occurrence});
                trial.candidate.rank += crowd + delay_of(trial, map.sites()[site]);
                if (seed)
                    trial.candidate.rank +=
                        shuffled_within * static_cast<double>(random() >> 11) * 0x1p-53;
            }
        }
    }
    std::ranges::stable_sort(trials, {},
                             [](const PlannedTrial& trial) { return trial.candidate.rank; });
    return trials;
}

}  // namespace faultrun::explore
