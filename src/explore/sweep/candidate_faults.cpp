#include "explore/sweep/candidate_faults.hpp"

#include <array>
#include <cerrno>

#include "sys/names.hpp"

namespace faultrun::explore {

namespace {

constexpr std::array kinds_of_trial{add_file_faults, add_channel_faults, add_outages,
                                    add_silence,     add_limits,         add_delays,
                                    add_signals,     add_power_loss};

// An error away from the main thread has to be carried to it, and often is not.
constexpr double background_bonus = 10;
// Longer than the pauses that programs put in place of a proper wait, and shorter than timeouts.
constexpr Duration hold_up = std::chrono::seconds(1);
constexpr Duration time_at_limit = std::chrono::milliseconds(500);

}  // namespace

int CandidateFault::signal() const {
    const auto* cancel = std::get_if<Cancel>(&effect);
    return cancel != nullptr ? cancel->signal : 0;
}

std::string CandidateFault::name() const {
    if (effect == Effect{kill_reader}) return "reader killed";
    if (effect == Effect{lose_reply}) return "reply lost";
    const std::string kind = signal() != 0 ? sys::signal_name(signal()) : effect_name(effect);
    return variant.empty() ? kind : kind + ' ' + variant;
}

// Limits on descriptors, threads and processes.
void add_limits(const Place& place, Candidates& candidates) {
    using sys::Family;
    if (place.is(Family::thread) || place.is(Family::spawn))
        candidates.push_back(
            {.effect = Errno{EAGAIN}, .rank = rank::plausible, .times = unlimited});
    const bool accepts = place.is(Family::accept) && place.is_external();
    if (!accepts && !(place.is(Family::open) && place.is_file())) return;
    CandidateFault limit{.effect = FdLimit{},
                         .rank = accepts ? rank::likely : rank::plausible + 3,
                         .at = {Occurrence::first}};
    candidates.push_back(limit);
    if (!accepts) return;
    // A server must go on accepting once descriptors are free again.
    limit.lasts = time_at_limit;
    limit.variant = "for a while";
    candidates.push_back(limit);
}

// Holding up a thread or a child shows who relies on its being quick. Only the delays of one worker
// share a run: to hold up the other side of a race as well would hide it.
void add_delays(const Place& place, Candidates& candidates) {
    const CallSite& site = place.site;
    const bool moves_data = place.is(sys::Family::write) || place.is(sys::Family::rename) ||
                            (place.is(sys::Family::read) && place.is_file());
    if (!place.is_background() || !moves_data || site.stream == 2) return;
    const std::vector<const Frame*> own = own_frames(site.stack);
    const std::string worker =
        own.empty() || own.back()->function.empty() ? site.target : own.back()->function;
    candidates.push_back(
        {.effect = Delay{hold_up},
         .rank = site.changes ? rank::plausible + 2 : rank::unlikely,
         .at = {Occurrence::first, Occurrence::middle},
         .batch = worker.empty() ? "" : "delay " + site.process + site.program + ' ' + worker,
         .is_sampled = own.empty() || own.front()->line == 0});
}

Candidates candidates_at(const SiteMap& map, std::size_t index, const Scenario& scenario) {
    const Place place{map.sites()[index], map, scenario};
    Candidates candidates;
    for (const auto add : kinds_of_trial) add(place, candidates);
    for (CandidateFault& candidate : candidates) {
        if (place.is_background() && candidate.signal() == 0) candidate.rank -= background_bonus;
    }
    return candidates;
}

}  // namespace faultrun::explore
