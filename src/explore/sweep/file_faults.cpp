// What can happen to a file or a folder. A regular file's transfers are never short but at its end
// or the disk's, and never interrupted.

#include <algorithm>
#include <cerrno>

#include "explore/sweep/candidate_faults.hpp"

namespace faultrun::explore {

namespace {

constexpr std::uint64_t disk_page = 4096;

void add_write_faults(const CallSite& site, double bias, Candidates& candidates) {
    candidates.push_back({DiskFull{}, rank::likely + bias, site.mount});
    // After any other write, the next one fails outright, which even a careless program notices.
    if (site.last_bytes <= disk_page) return;
    const std::uint64_t pages = std::max<std::uint64_t>(site.last_bytes / 2 / disk_page, 1);
    candidates.push_back({.effect = DiskFull{pages * disk_page},
                          .rank = rank::likely + 3 + bias,
                          .path = site.mount,
                          .at = {Occurrence::last},
                          .variant = "in mid-write"});
}

}  // namespace

// One trial covers every moment. Its states include those that a kill would leave.
void add_power_loss(const Place& place, Candidates& candidates) {
    const Scenario& scenario = place.scenario;
    const auto changes_run_directory = [](const CallSite& site) {
        return (site.changes || site.family == sys::Family::remove) && site.stream < 0 &&
               !site.target.starts_with('/') &&
               (site.kind == CallSite::Kind::file || site.kind == CallSite::Kind::directory);
    };
    if (!place.is_whole_run() || !scenario.workdir.empty() ||
        (scenario.is_server() && !scenario.recover) ||
        std::ranges::none_of(place.map.sites(), changes_run_directory))
        return;
    const auto takes_older_data = [](const CallSite& site) {
        return site.replaces || site.family == sys::Family::remove;
    };
    const bool can_tell =
        place.has_state() || std::ranges::any_of(place.map.sites(), takes_older_data);
    candidates.push_back(
        {PowerLoss{.older_data = !place.has_state()}, can_tell ? rank::likely : rank::remote + 10});
}

void add_file_faults(const Place& place, Candidates& candidates) {
    using sys::Family;
    const CallSite& site = place.site;
    if (!place.is_file() && site.kind != CallSite::Kind::directory) return;
    const bool is_stderr = site.stream == 2;
    const double bias = is_stderr ? rank::unlikely : 0;
    // The last call of a listing only finds its end.
    const auto at =
        place.is(Family::list) ? std::vector{Occurrence::first} : std::vector<Occurrence>{};
    if (place.is(Family::write)) add_write_faults(site, bias, candidates);
    if (!site.mount.empty() && !is_stderr) {
        const double rank = site.mount == "." ? rank::plausible + 5 : rank::likely + 1;
        candidates.push_back({MountLost{}, site.changes ? rank : rank + 10, site.mount, at});
    }
    if (place.is(Family::list)) candidates.push_back({Errno{EIO}, rank::likely + 4, "", at});
    if (!place.is_file()) {
        if (place.is(Family::open)) candidates.push_back({Errno{EACCES}, rank::unlikely});
        return;
    }
    if (place.is(Family::read) || place.is(Family::sync))
        candidates.push_back({Errno{EIO}, rank::likely + 4});
    if (place.is(Family::sync) && !site.target.starts_with('/') && place.scenario.workdir.empty())
        candidates.push_back({WritebackFailed{}, rank::likely + 2});
    if (place.is(Family::write) || place.is(Family::rename))
        candidates.push_back({Errno{EIO}, rank::plausible + bias});
    // It takes a file that stays open for a while.
    const bool is_used_again =
        (place.is(Family::read) || place.is(Family::write)) && site.count > 1;
    if (is_used_again && !is_stderr && !site.target.empty())
        candidates.push_back(
            {StaleHandle{}, rank::plausible + 2, site.target, {Occurrence::middle}});
}

}  // namespace faultrun::explore
