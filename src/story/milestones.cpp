#include "story/milestones.hpp"

#include <algorithm>

#include "sys/names.hpp"

namespace faultrun::story {

namespace {

Milestone milestone_of(const HelperEvent& event, bool is_first) {
    using Is = Milestone::Kind;
    switch (event.kind) {
        using enum HelperEvent::Kind;
        case started: return {event.time, Is::start, is_first ? "started" : "started again"};
        case ready: return {event.time, Is::ready, "ready"};
        case signalled:
            return {event.time, Is::signal,
                    "got " + sys::signal_name(event.signal) + " from a fault"};
        case stopped:
            return {event.time, Is::stop,
                    "got " + sys::signal_name(event.signal) + " from faultrun"};
        case ended: break;
    }
    return {event.time, Is::end,
            (event.exit.signal == 0 ? "ended with " : "") + event.exit.describe()};
}

}  // namespace

std::vector<Milestone> launch_milestones(const Scenario& scenario, const Launch& launch,
                                         Phase phase) {
    using enum Milestone::Kind;
    std::vector<Milestone> found;
    if (phase == Phase::recover) found.push_back({launch.start, start, "started"});
    if (launch.ready) found.push_back({launch.start + *launch.ready, ready, "ready"});
    if (launch.stopped) {
        found.push_back({launch.start + *launch.stopped, stop,
                         "was sent its `stop`, " + sys::signal_name(scenario.stop)});
    }
    return found;
}

std::vector<Milestone> service_milestones(const HelperRecord& service) {
    std::vector<Milestone> found;
    found.reserve(service.events.size());
    for (const HelperEvent& event : service.events)
        found.push_back(milestone_of(event, found.empty()));
    return found;
}

std::vector<Milestone> workload_milestones(const Observation& run) {
    if (!run.workload) return {};
    std::vector<Milestone> found = service_milestones(*run.workload);
    if (run.workload->exit) return found;
    // How faultrun killed it says nothing of the workload.
    const auto killed = std::ranges::find_if(
        found, [](const Milestone& it) { return it.kind != Milestone::Kind::start; });
    const Duration time = killed != found.end() ? killed->time : run.program().elapsed();
    found.erase(killed, found.end());
    found.push_back({time, Milestone::Kind::end,
                     run.workload->stuck ? "stuck, so faultrun killed it"
                                         : "still running, so faultrun killed it"});
    return found;
}

}  // namespace faultrun::story
