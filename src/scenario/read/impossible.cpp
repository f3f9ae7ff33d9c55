// Refusing what is well formed but could never happen, so that nobody waits for a run to learn it.

#include <fmt/core.h>

#include <algorithm>

#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

namespace {

using sys::Family;

std::string_view kind_name(Kind kind) {
    return kind_names.at(static_cast<std::size_t>(kind));
}

template <typename Test>
bool any_call(const Selector& selector, Test test) {
    for (const int number : selector.syscalls) {
        if (test(sys::syscall_by_number(number))) return true;
    }
    for (const sys::Syscall& syscall : sys::syscalls()) {
        for (const Family family : selector.families) {
            if (syscall.family == family && test(syscall)) return true;
        }
    }
    return false;
}

bool moves_no_bytes(const sys::Syscall& syscall) {
    return syscall.buffer == sys::Buffer::none;
}

// The stat calls that take a path also serve as fstat, given an empty one.
bool takes_descriptor(const sys::Syscall& syscall) {
    return syscall.fd != sys::no_arg || syscall.waits != sys::Waits::none ||
           (syscall.family == Family::stat && syscall.paths[0].dir != sys::no_arg);
}

bool has_target(const sys::Syscall& syscall) {
    return takes_descriptor(syscall) || syscall.paths[0].path != sys::no_arg;
}

bool works_beyond_sockets(const sys::Syscall& syscall) {
    return syscall.family != Family::connect && syscall.family != Family::accept &&
           syscall.family != Family::shutdown;
}

std::optional<Duration> time_of(const std::optional<Trigger>& trigger) {
    const auto* timed = trigger ? std::get_if<TimeTrigger>(&*trigger) : nullptr;
    return timed != nullptr ? std::optional(timed->time) : std::nullopt;
}

std::size_t place_of_calls(const Fields& fields) {
    return fields.place(fields.find("syscall") != nullptr ? "syscall" : "call");
}

void check_address(std::string_view key, const std::string& address, const Selector& selector,
                   const Fields& fields, Problems& problems) {
    if (address.empty()) return;
    if (selector.kind && selector.kind != Kind::socket) {
        problems.add(
            {fields.place(key),
             fmt::format("this can never match: a {} has no address", kind_name(*selector.kind)),
             fmt::format("remove '{}' or 'kind'", key)});
    } else if (!selector.path.empty() && !address.starts_with("unix:")) {
        problems.add({fields.place(key), "this can never match: a network socket has no path",
                      fmt::format("remove '{}' or 'path'", key)});
    }
}

void check_target(const Selector& selector, const Fields& fields, Problems& problems) {
    check_address("address", selector.address, selector, fields, problems);
    check_address("local", selector.local, selector, fields, problems);
    if (!selector.address.empty() && !selector.local.empty() &&
        selector.address.starts_with("unix:") != selector.local.starts_with("unix:")) {
        problems.add({fields.place("local"),
                      "this can never match: a Unix socket has no network address",
                      "remove 'local' or 'address'"});
    }
}

void check_calls(const Selector& selector, const Fields& fields, Problems& problems) {
    const auto refuse = [&](std::string_view key, std::string_view reason) {
        std::string hint = fmt::format("choose other calls, or remove '{}'", key);
        if (fields.find("call") == nullptr && fields.find("syscall") == nullptr) {
            hint = fmt::format("this fault counts '{}' calls unless 'call' names others",
                               sys::family_name(selector.families.front()));
        }
        problems.add({fields.place(key),
                      fmt::format("'{}' can never match: the chosen calls {}", key, reason), hint});
    };
    for (const std::string_view key : {"fd", "address", "local"}) {
        if (fields.find(key) != nullptr && !any_call(selector, takes_descriptor)) {
            refuse(key, "act on no open descriptor");
        }
    }
    for (const std::string_view key : {"path", "kind"}) {
        if (fields.find(key) != nullptr && !any_call(selector, has_target)) {
            refuse(key, "act on no file or descriptor");
        }
    }
    if (selector.kind && selector.kind != Kind::socket &&
        !any_call(selector, works_beyond_sockets)) {
        refuse("kind", "act on sockets only");
    }
}

void check_kind(const Fault& fault, Kind kind, const Fields& fields, Problems& problems) {
    const auto refuse = [&](std::string_view key, std::size_t offset, const std::string& hint) {
        problems.add({offset,
                      fmt::format("{} happens to a {}, so with this '{}' it can never fire",
                                  effect_name(fault.effect), kind_name(kind), key),
                      hint});
    };
    const Selector& selector = fault.selector;
    if (selector.kind && selector.kind != kind) {
        refuse("kind", fields.place("kind"), "remove 'kind'");
    } else if (selector.has_address() && kind != Kind::socket) {
        std::vector<std::string> names;
        for (const FaultType& type : fault_types()) {
            if (type.target == Kind::socket && !type.can_end) names.emplace_back(type.name);
        }
        const std::string_view key = selector.address.empty() ? "local" : "address";
        refuse(key, fields.place(key), "a connection ends by " + alternatives(names));
    } else if (!any_call(selector, has_target) ||
               (kind != Kind::socket && !any_call(selector, works_beyond_sockets))) {
        refuse(fields.find("syscall") != nullptr ? "syscall" : "call", place_of_calls(fields),
               "choose calls that act on one");
    }
}

void check_timing(const Fault& fault, const Fields& fields, Problems& problems) {
    const FaultType& type = fault_type(fault.effect);
    const Timing& timing = fault.timing;
    if (!type.can_end && timing.has_end()) {
        const std::string_view key = timing.until ? "until" : "for";
        problems.add({fields.place(key), fmt::format("{} cannot be undone", type.name),
                      fmt::format("remove '{}', or inject an errno for a passing failure", key)});
    } else if (timing.duration == Duration::zero()) {
        problems.add({fields.place("for"), "this can never fire: it ends as it begins",
                      "say how long it lasts, as in 2s"});
    } else if (timing.duration) {
        fields.refuse_both("for", "until", "a fault has one end: keep one of them", problems);
    }
    if (timing.each && timing.probability) {
        problems.add({fields.place("probability"),
                      "'nth: each' and 'probability' cannot be used together",
                      "'each' tries every matching call, so it leaves nothing to chance"});
    }
    if (type.event && type.can_end && timing.times != 1 && timing.times != unlimited) {
        problems.add({fields.place("times"), fmt::format("{} happens once, and lasts", type.name),
                      "remove 'times'; 'for' or 'until' ends it"});
    }
    // With no call to show which disk is meant, only a path can.
    if (type.event && type.target == Kind::file && fault.selector.path.empty() && timing.after &&
        !timing.nth && !timing.last && !timing.each) {
        problems.add({fields.place("inject"),
                      fmt::format("{} needs 'path' when it begins at 'after'", type.name),
                      "name the folder that stands for the disk, or choose a call with 'nth'"});
    }
}

}  // namespace

void check_possible(const CallTrigger& trigger, const Fields& fields, Problems& problems) {
    check_target(trigger.selector, fields, problems);
    check_calls(trigger.selector, fields, problems);
    const auto moves_bytes = [](const sys::Syscall& syscall) { return !moves_no_bytes(syscall); };
    if (trigger.bytes && !any_call(trigger.selector, moves_bytes)) {
        problems.add({fields.place("bytes"),
                      "this can never be met: the chosen calls move no bytes",
                      "count the calls with 'nth'"});
    }
}

void check_possible(const Fault& fault, const Fields& fields, Problems& problems) {
    const Selector& selector = fault.selector;
    check_target(selector, fields, problems);
    check_calls(selector, fields, problems);
    const FaultType& type = fault_type(fault.effect);
    if (type.needs_transfer && any_call(selector, moves_no_bytes)) {
        problems.add({place_of_calls(fields),
                      fmt::format("only reads and writes can be {}", type.name),
                      "other calls move no bytes: give them an errno or a delay"});
    }
    const auto* signalled = std::get_if<Cancel>(&fault.effect);
    if (signalled && signalled->target == Cancel::Target::parent && selector.process == "1") {
        problems.add({fields.place("target"), "process 1 has no parent in the run to signal",
                      "choose a child, as in 1.1, or another target"});
    }
    if (std::holds_alternative<PeerDown>(fault.effect) && !selector.local.empty()) {
        problems.add({fields.place("local"), "peer-down takes 'address', not 'local'",
                      "name the peer that goes down; a server's clients vanish by peer-reset"});
    }
    if (fault.effect == Effect{PeerSlow{}}) {
        problems.add({fields.place("latency"), "a latency of zero changes nothing",
                      "say how late the peer's data is, as in 200ms"});
    }
    const auto end = time_of(fault.timing.until);
    const bool is_relative = end && std::get<TimeTrigger>(*fault.timing.until).relative;
    const auto start = is_relative ? std::nullopt : time_of(fault.timing.after);
    if (end && *end <= start.value_or(Duration::zero())) {
        problems.add({fields.place("until"), "this can never fire: it ends before it begins",
                      "a 'time' counts from the start of the program, and one like +3s from the "
                      "start of the fault"});
    }
    if (type.target) check_kind(fault, *type.target, fields, problems);
    check_timing(fault, fields, problems);
}

void check_possible(const Scenario& scenario, Problems& problems) {
    const auto is_file = [&](Stream stream) {
        const std::string& file =
            stream == Stream::out ? scenario.stdout_file : scenario.stderr_file;
        return stream != Stream::in && !file.empty() && !file.starts_with("/dev/");
    };
    for (const Fault& fault : scenario.faults) {
        if (scenario.skips_time()) {
            if (!scenario.is_server() && time_of(fault.timing.after) >= scenario.horizon) {
                problems.add(
                    {fault.source->find("after")->offset,
                     "this can never fire: the horizon is at " + exact_text(scenario.horizon),
                     "start earlier, or raise 'horizon'"});
            }
        } else if (time_of(fault.timing.after) >= scenario.timeout) {
            problems.add({fault.source->find("after")->offset,
                          fmt::format("this can never fire: the run times out after {}",
                                      exact_text(scenario.timeout)),
                          "start earlier, or raise 'timeout'"});
        }
        const auto& streams = fault.selector.streams;
        if (fault_type(fault.effect).target == Kind::pipe && !streams.empty() &&
            fault.selector.descriptors.empty() &&
            std::all_of(streams.begin(), streams.end(), is_file)) {
            problems.add({fault.source->find("fd")->offset,
                          effect_name(fault.effect) +
                              " happens to a pipe, and the scenario sends this stream to a file",
                          "remove the top-level 'stdout' or 'stderr'"});
        }
    }
}

}  // namespace faultrun::scenario
