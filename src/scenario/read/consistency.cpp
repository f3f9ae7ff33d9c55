#include "scenario/read/consistency.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "model/ports.hpp"
#include "scenario/read/variables.hpp"
#include "sys/glob.hpp"

namespace faultrun::scenario {

namespace {

constexpr const char* recover_hint = "add 'recover: true', or the command that recovers";

void check_service(const Fault& fault, const Scenario& scenario, Problems& problems) {
    const auto* down = std::get_if<ServiceDown>(&fault.effect);
    if (down == nullptr || std::ranges::count(scenario.services, down->service, &Service::name) > 0)
        return;
    std::vector<std::string> names(scenario.services.size());
    std::ranges::transform(scenario.services, names.begin(), &Service::name);
    const Node& written = *fault.source->find("service");
    problems.add(
        {written.offset, fmt::format("there is no service {}", quote(written.shown)),
         suggest(down->service, names,
                 names.empty() ? "describe it under 'services'" : "write " + alternatives(names))});
}

void check_faults(const Scenario& scenario, const Fields& top, Problems& problems) {
    bool has_each = false;
    for (const Fault& fault : scenario.faults) {
        check_service(fault, scenario, problems);
        if (fault.timing.during == Phase::recover && !scenario.recover) {
            problems.add({fault.source->find("during")->offset,
                          "this can never fire: the scenario has no 'recover'", recover_hint});
        }
        if (fault.timing.each && has_each) {
            problems.add({fault.source->find("nth")->offset, "only one fault can have 'nth: each'",
                          "give this one a number, or several through 'matrix'"});
        }
        has_each |= fault.timing.each;
    }
    const auto needs_recovery = [](Outcome it) {
        return it == Outcome::recovered || it == Outcome::unrecoverable;
    };
    if (!scenario.recover && std::ranges::all_of(scenario.expect.outcomes, needs_recovery)) {
        problems.add({top.find("expect")->find("outcome")->offset,
                      "this can never be met: the scenario has no 'recover'", recover_hint});
    }
}

// A file beneath a link would be copied into the original.
void check_links(const Scenario& scenario, const Fields& top, Problems& problems) {
    if (scenario.links.empty()) return;
    const auto refuse = [&](const std::string& link, const std::string& other) {
        problems.add({top.find("links")->offset,
                      link == other
                          ? fmt::format("{} is in both 'files' and 'links'", quote(link))
                          : fmt::format("the link {} overlaps {}", quote(link), quote(other)),
                      "a path is either copied or linked, with all that is beneath it; "
                      "'!PATH' in 'files' leaves one out"});
    };
    std::set<std::string> links;
    std::set<std::string> files;
    for (const CarriedFile& it : scenario.links) links.insert(it.destination);
    for (const CarriedFile& it : scenario.files) files.insert(it.destination);
    for (const std::string& link : links) {
        if (files.contains(link)) return refuse(link, link);
        for (const auto* others : {&files, &links}) {
            const auto beneath = others->lower_bound(link + '/');
            if (beneath != others->end() && beneath->starts_with(link + '/'))
                return refuse(link, *beneath);
        }
        for (auto up = std::filesystem::path(link).parent_path(); !up.empty();
             up = up.parent_path()) {
            if (files.contains(up) && !sys::covered_beneath(scenario.excluded, up.native(), link))
                return refuse(link, up);
        }
    }
}

void check_build(const Scenario& scenario, const Fields& top, Problems& problems) {
    if (scenario.build.empty()) return;
    for (const std::string& port : scenario.ports) {
        const auto brings_it = [&](const Variables::value_type& it) {
            return it.second.find(port_reference(port)) != std::string::npos &&
                   mentions(scenario.build, it.first);
        };
        if (!mentions(scenario.build, port) && std::ranges::none_of(scenario.env, brings_it))
            continue;
        problems.add({top.place("build"),
                      fmt::format("'build' uses the port {}, which has no number yet", quote(port)),
                      "one build serves many runs, each with its own ports: use it in 'setup'"});
    }
}

}  // namespace

void check_consistent(const Scenario& scenario, const Fields& top, Problems& problems) {
    if (top.find("stop") != nullptr && !scenario.is_server()) {
        problems.add({top.place("stop"),
                      "'stop' is never sent: without 'workload' this is no server",
                      "add a 'workload'; a service has a 'stop' of its own"});
    }
    if (top.find("horizon") != nullptr && top.find("clock") == nullptr) {
        problems.add({top.place("horizon"), "'horizon' has no effect on a real clock",
                      "add 'clock: skip', or use 'timeout'"});
    }
    check_faults(scenario, top, problems);
    check_power_faults(scenario, top, problems);
    check_links(scenario, top, problems);
    check_build(scenario, top, problems);
}

}  // namespace faultrun::scenario
