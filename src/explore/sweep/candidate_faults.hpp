// What can really happen at each place, and how likely it is to show a bug.
//
// To add a kind of trial, write a function that takes a Place and adds its candidates, and list it
// in candidate_faults.cpp.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "explore/sites/site_map.hpp"
#include "model/scenario.hpp"

namespace faultrun::explore {

/// Something that can happen at a site.
struct CandidateFault {
    Effect effect;
    double rank = 0;   ///< Lower is likelier to show a bug.
    std::string path;  ///< The mount or the disk, for those events.
    /// The calls of the site to try it at. Empty means the first, a middle one and the last.
    std::vector<Occurrence> at;
    std::optional<Duration> lasts;  ///< The fault's `for`.
    std::uint64_t times = 1;
    std::string variant;  ///< Sets it apart from another candidate with the same kind of effect.
    /// It is likely to be survived, and may share a run with others that have the same text here.
    std::string batch;
    /// It does much the same at every place, so a few places in each program are enough.
    bool is_sampled = false;
    /// It is a signal that could make the call fail with EINTR, if its handler proves harmless.
    bool interrupts = false;

    /// The signal that it sends, or 0.
    int signal() const;
    /// Its kind, such as "disk-full" or "SIGTERM". Partitions and summary.json depend on these.
    std::string name() const;
};
using Candidates = std::vector<CandidateFault>;

inline constexpr Cancel kill_reader{SIGKILL, Cancel::Target::parent};
inline constexpr PeerReset lose_reply{PeerReset::Unread::drop};

namespace rank {
inline constexpr double likely = 10;
inline constexpr double plausible = 20;
inline constexpr double unlikely = 35;
inline constexpr double remote = 60;
}  // namespace rank

/// A site, with what is known of the program around it.
struct Place {
    const CallSite& site;
    const SiteMap& map;
    const Scenario& scenario;

    bool is(sys::Family family) const { return site.family == family; }
    /// It takes the faults that are aimed at no call.
    bool is_whole_run() const { return is(sys::Family::none); }
    bool is_file() const { return site.kind == CallSite::Kind::file; }
    bool is_socket() const { return site.kind == CallSite::Kind::socket; }
    bool is_channel() const { return is_socket() || site.kind == CallSite::Kind::pipe; }
    bool is_external() const { return is_channel() && site.reach == CallSite::Reach::outside; }
    bool is_background() const { return !site.main_thread || site.process != root_process; }
    /// Whether the scenario can tell what an early end of the program has broken.
    bool has_state() const { return scenario.recover || !scenario.expect.invariant.empty(); }
};

void add_file_faults(const Place& place, Candidates& candidates);
void add_power_loss(const Place& place, Candidates& candidates);
void add_channel_faults(const Place& place, Candidates& candidates);
void add_outages(const Place& place, Candidates& candidates);
void add_silence(const Place& place, Candidates& candidates);
void add_limits(const Place& place, Candidates& candidates);
void add_delays(const Place& place, Candidates& candidates);
void add_signals(const Place& place, Candidates& candidates);

/// The candidates of all kinds.
Candidates candidates_at(const SiteMap& map, std::size_t index, const model::Scenario& scenario);

}  // namespace faultrun::explore
