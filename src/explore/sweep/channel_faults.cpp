// What can happen to a pipe or a connection, and to the service at its other end.

#include <algorithm>
#include <cerrno>
#include <climits>
#include <functional>

#include "explore/sweep/candidate_faults.hpp"
#include "scenario/read/variables.hpp"

namespace faultrun::explore {

namespace {

// A program may rightly wait for ever for a peer that stays away.
constexpr Duration short_outage = std::chrono::milliseconds(500);

bool is_external_connection(const Place& place) {
    return place.is_socket() && place.is_external() && !place.is(sys::Family::accept);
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

// Up to PIPE_BUF bytes are written in one piece, and so arrive in one. Only a network cuts what it
// carries anywhere.
void add_short_transfers(const Place& place, Candidates& candidates) {
    const CallSite& site = place.site;
    const std::string& address = site.local.empty() ? site.target : site.local;
    const bool from_network = place.is(sys::Family::read) && place.is_external() &&
                              place.is_socket() && !address.empty() &&
                              !address.starts_with("unix:");
    if (from_network && site.largest > 1) {
        candidates.push_back({.effect = Short{}, .rank = rank::plausible, .batch = "short"});
    } else if (site.largest > PIPE_BUF) {
        candidates.push_back({.effect = Short{PIPE_BUF}, .rank = rank::unlikely, .batch = "short"});
    }
}

}  // namespace

void add_channel_faults(const Place& place, Candidates& candidates) {
    using sys::Family;
    if (!place.is_channel()) return;
    const CallSite& site = place.site;
    const bool writes = place.is(Family::write);
    if (place.is(Family::connect) && place.is_external())
        candidates.push_back({Errno{ECONNREFUSED}, rank::plausible});
    if (place.is(Family::shutdown) && place.is_external())
        candidates.push_back({PeerReset{}, rank::likely});
    if (!writes && !place.is(Family::read)) return;
    if (place.is_external() && place.is_socket()) {
        candidates.push_back({PeerReset{}, rank::likely});
        candidates.push_back({PeerClosed{}, rank::likely + 1});
    } else if (writes && site.reach != CallSite::Reach::inside) {
        candidates.push_back({ReaderGone{}, site.stream == 2 ? rank::remote : rank::likely + 3});
    } else if (writes && site.parent_reads && site.process != "1.*") {
        candidates.push_back({.effect = kill_reader,
                              .rank = rank::likely + 2,
                              .at = {Occurrence::middle},
                              .is_sampled = true});
    }
    add_short_transfers(place, candidates);
}

void add_outages(const Place& place, Candidates& candidates) {
    if (!is_external_connection(place) || place.site.target.empty()) return;
    const std::vector<Service> known = services_at(place.site, place.scenario);
    for (const Service& service : known.empty() ? place.scenario.services : known) {
        candidates.push_back({.effect = ServiceDown{service.name},
                              .rank = rank::likely + 2,
                              .lasts = short_outage,
                              .variant = service.name});
    }
    if (known.empty())
        candidates.push_back(
            {.effect = PeerDown{}, .rank = rank::likely + 2, .lasts = short_outage});
}

// A trial of silence can take a whole timeout, so most come after the others.
void add_silence(const Place& place, Candidates& candidates) {
    if (!is_external_connection(place) || place.site.stream >= 0 || place.is(sys::Family::shutdown))
        return;
    if (!place.site.local.empty()) return candidates.push_back({PeerSilent{}, rank::plausible});
    if (place.is(sys::Family::read)) candidates.push_back({lose_reply, rank::likely - 1});
    // The request still arrives, so that a program that times out and repeats it is found out too.
    if (place.is(sys::Family::write)) {
        candidates.push_back({.effect = PeerSilent{PeerSilent::Direction::in},
                              .rank = rank::likely - 1,
                              .variant = "in"});
    } else {
        candidates.push_back({PeerSilent{}, rank::plausible});
    }
}

}  // namespace faultrun::explore
