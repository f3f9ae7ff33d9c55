#include "run/observers/watching.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "run/observers/call_site_collector.hpp"
#include "run/observers/error_output.hpp"
#include "sys/glob.hpp"

namespace faultrun::run {

namespace {

using Among = trace::Interest::Among;
using Test = trace::Condition::Test;

bool may_narrow() {
    const char* value = std::getenv("FAULTRUN_NARROW");
    const std::string_view text = value != nullptr ? value : "";
    if (text.empty() || text == "0" || text == "1") return text != "0";
    throw std::runtime_error("FAULTRUN_NARROW must be 0 or 1, and is '" + std::string(text) + "'");
}

// What `setup` left running is not traced, and may give an open file a name that a rule matches.
void want_all_in(const std::string& directory, trace::Plan& plan) {
    for (trace::Interest& interest : plan.interests) {
        if (interest.among != Among::paths) continue;
        interest.wants = [wants = interest.wants,
                          glob = sys::glob_escape(directory)](const trace::Target& target) {
            return wants(target) || sys::glob_covers(glob, target.path);
        };
    }
}

}  // namespace

trace::Watching watching_for(const model::Scenario& scenario, const RunSetting& setting,
                             const faults::Injector& injector) {
    trace::Watching watching{injector.plan(), injector.lasting_plans(), may_narrow()};
    trace::Plan& plan = watching.now;
    ErrorOutput::add_watches(plan.watches);
    if (setting.probe.sites) CallSiteCollector::add_to(plan);
    plan.watches.push_back({.syscall = SYS_kill, .only_if = {{1, Test::int_equals, SIGKILL}}});
    if (setting.reaper != 0) plan.watch({SYS_getppid});
    if (injector.needs_output()) {
        plan.interests.push_back({.among = Among::streams,
                                  .syscalls = trace::syscalls_of({sys::Family::write}),
                                  .streams = {STDOUT_FILENO, STDERR_FILENO}});
    }
    for (const sys::Syscall& syscall : sys::syscalls()) {
        if (syscall.family == sys::Family::open && syscall.flags != sys::no_arg &&
            !scenario.faults.empty()) {
            plan.watches.push_back(
                {.syscall = syscall.number, .only_if = {{syscall.flags, Test::has_bits, O_EXCL}}});
        }
        if (setting.census && syscall.family != sys::Family::none) plan.watch({syscall.number});
    }
    if (setting.outsiders) {
        want_all_in(setting.faults.directory, plan);
        for (trace::Plan& later : watching.later) want_all_in(setting.faults.directory, later);
    }
    return watching;
}

}  // namespace faultrun::run
