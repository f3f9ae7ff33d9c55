// `--only` and `--skip`: selectors, held against a site and not against a call.

#include <algorithm>

#include "explore/sweep/plan.hpp"
#include "faults/engine/matcher.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

bool matches_call(const Selector& it, const CallSite& site) {
    const auto is_its_call = [&](int number) {
        return sys::syscall_by_number(number).name == site.syscall;
    };
    return (it.families.empty() || sys::contains(it.families, site.family)) &&
           (it.syscalls.empty() || std::ranges::any_of(it.syscalls, is_its_call));
}

bool matches_address(const std::string& pattern, const std::string& address) {
    if (pattern.empty()) return true;
    return !address.empty() && (sys::glob_matches(pattern, address) ||
                                faults::AddressPattern(pattern, "").matches_local(address));
}

bool matches_target(const Selector& it, const CallSite& site) {
    using Type = CallSite::Kind;
    const bool is_socket = site.kind == Type::socket;
    const bool is_kind = it.kind == Kind::socket ? is_socket
                         : it.kind == Kind::pipe
                             ? site.kind == Type::pipe
                             : site.kind == Type::file || site.kind == Type::directory;
    const bool is_stream =
        site.stream >= 0 && (sys::contains(it.streams, static_cast<Stream>(site.stream)) ||
                             sys::contains(it.descriptors, site.stream));
    return (!it.kind || is_kind) && (!it.has_fd() || is_stream) &&
           (it.path.empty() || covers(it.path, site)) &&
           matches_address(it.address, is_socket ? site.target : "") &&
           matches_address(it.local, site.local);
}

// A site knows how deep its process is, and whether its thread is the main one, but no more.
bool matches_caller(const Selector& it, const CallSite& site) {
    const bool is_process = faults::lineage_matches(it.process, site.process) ||
                            faults::lineage_matches(site.process, it.process);
    const bool is_program = sys::glob_matches(it.program, site.program) ||
                            sys::glob_matches(it.program, site.started_as);
    return (it.process.empty() || is_process) && (it.program.empty() || is_program) &&
           (it.thread.empty() || (it.thread == "main") == site.main_thread) &&
           (it.stack.empty() || passes_through(site, it.stack));
}

}  // namespace

bool PlanOptions::allows(const CallSite& site, const CandidateFault& candidate) const {
    const auto matches = [&](const scenario::FaultPattern& it) {
        return (it.inject.empty() || it.inject == effect_name(candidate.effect)) &&
               (it.signal == 0 || it.signal == candidate.signal()) &&
               matches_call(it.selector, site) && matches_target(it.selector, site) &&
               matches_caller(it.selector, site);
    };
    return (only.empty() || std::ranges::any_of(only, matches)) &&
           std::ranges::none_of(skip, matches);
}

}  // namespace faultrun::explore
