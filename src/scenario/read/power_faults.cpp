// The rules for the faults that roll the run directory back.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "scenario/read/reader.hpp"
#include "scenario/read/values.hpp"

namespace faultrun::scenario {

std::string parse_state_pin(const Value& value) {
    static const std::string change = R"([a-z]+-[0-9a-f]{4}-[1-9]\d*)";
    static const re2::RE2 pin(fmt::format(
        R"((?:end|{0})(?:/(?:no-names|no-data|(?:until|without)\.{0}|(?:lost|zeroed)\.{0}\.\d+-\d*))*)",
        change));
    if (!re2::RE2::FullMatch(value.text, pin))
        value.reject("is no state of the disk", "copy it from a report's replay.yaml");
    return value.text;
}

void check_power_fault(const Fault& fault, const Fields& fields, Problems& problems) {
    if (!loses_data(fault.effect)) return;
    const std::string name = effect_name(fault.effect);
    const std::string& path = fault.selector.path;
    if (path.starts_with('/') || path == ".." || path.starts_with("../")) {
        problems.add(
            {fields.place("path"),
             fmt::format("{} cannot have a path outside the run directory, since faultrun "
                         "rolls back only its own files",
                         name),
             "copy the data in with 'files' or make it in 'setup', and give a relative path"});
    }
    if (fault.timing.during == Phase::recover) {
        problems.add({fields.place("during"),
                      name + " cannot hit the recovery, whose changes are not recorded",
                      "make the recovery a part of 'run' in a scenario of its own"});
    }
    const auto* cut = std::get_if<PowerLoss>(&fault.effect);
    if (cut == nullptr) {
        const auto is_sync = [](int it) {
            return sys::syscall_by_number(it).family == sys::Family::sync;
        };
        if (std::ranges::all_of(fault.selector.syscalls, is_sync) &&
            std::ranges::count(fault.selector.families, sys::Family::sync) ==
                std::ssize(fault.selector.families))
            return;
        return problems.add({fields.place(fields.find("syscall") != nullptr ? "syscall" : "call"),
                             name + " happens to a sync",
                             "choose among fsync and its kin, or inject EIO"});
    }
    if (fields.find("times") != nullptr && fault.timing.times != 1 && !fault.timing.probability)
        problems.add({fields.place("times"), name + " happens once", "remove 'times'"});
    if (cut->after_exit && names_a_moment(fault.selector, fault.timing)) {
        problems.add({fields.place("after"), "this can never fire: no call comes after the exit",
                      "with 'after: exit', the only selector is 'path'"});
    }
}

void check_power_faults(const Scenario& scenario, const Fields& top, Problems& problems) {
    for (const Fault& fault : scenario.faults) {
        if (!loses_data(fault.effect)) continue;
        const std::size_t place = fault.source->find("inject")->offset;
        if (!scenario.workdir.empty()) {
            return problems.add(
                {top.place("workdir"),
                 effect_name(fault.effect) +
                     " cannot go with 'workdir': it rolls the directory back, "
                     "and faultrun does that only to its own",
                 "remove 'workdir', and copy in what the program needs with 'files'"});
        }
        if (!std::holds_alternative<PowerLoss>(fault.effect)) continue;
        if (&fault != find_power_loss(scenario)) {
            problems.add({place, "the power can be lost only once in a run",
                          "keep one, and give it several values through 'matrix'"});
        } else if (scenario.is_server() && !scenario.recover &&
                   !names_a_moment(fault.selector, fault.timing)) {
            problems.add(
                {place,
                 "power-loss on a server needs 'recover', so that the checks have a server to ask",
                 "add 'recover: true'"});
        }
    }
}

}  // namespace faultrun::scenario
