#include "scenario/read/fault.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/inject.hpp"
#include "scenario/read/impossible.hpp"
#include "scenario/read/selector.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

Effect parse_effect(const Value& value) {
    const std::string word = value.word();
    if (const auto error = sys::errno_number(word)) return Errno{*error};
    std::vector<std::string> names;
    for (const FaultType& type : fault_types()) {
        if (type.name.empty()) continue;
        if (type.name == word) return type.defaults;
        names.emplace_back(type.name);
    }
    std::string hint = "write an errno like ENOSPC, or " + alternatives(names);
    if (word.find('=') != std::string::npos) hint = "give each option a key of its own";
    if (word.starts_with("sig") && sys::signal_number(word)) {
        value.reject("is a signal, not a fault", "inject 'cancel', and give this as its 'signal'");
    }
    for (std::string& name : sys::errno_names()) names.push_back(std::move(name));
    value.unknown("fault", suggest(word, names, hint));
}

bool takes(const FaultType& type, std::string_view option) {
    return std::count(type.options.begin(), type.options.end(), option) > 0;
}

void refuse_other_options(const Effect& effect, const Fields& fields, Problems& problems) {
    for (const Key& option : option_keys()) {
        if (fields.find(option.name) == nullptr || takes(fault_type(effect), option.name)) continue;
        std::vector<std::string> owners;
        for (const FaultType& type : fault_types()) {
            if (takes(type, option.name)) owners.emplace_back(type.name);
        }
        std::string hint = "it goes with " + alternatives(owners);
        if (option.name == "bytes") hint += "; to wait for so many bytes, put it under 'after'";
        if (option.name == "for") hint += "; to end a fault, use 'times' or 'until'";
        problems.add({fields.place(option.name),
                      fmt::format("{} has no option '{}'", effect_name(effect), option.name),
                      hint});
    }
}

std::uint64_t parse_some_bytes(const Value& value) {
    const std::uint64_t bytes = parse_size(value);
    if (bytes == 0) value.reject("is no bytes at all", "write 1 or more");
    return bytes;
}

void read_options(Effect& effect, const Fields& fields, Reader& reader) {
    refuse_other_options(effect, fields, reader.problems());
    if (auto* shortened = std::get_if<Short>(&effect)) {
        reader.read(fields, "bytes", shortened->bytes, parse_some_bytes);
    } else if (auto* full = std::get_if<DiskFull>(&effect)) {
        reader.read(fields, "bytes", full->bytes, parse_size);
    } else if (auto* delay = std::get_if<Delay>(&effect)) {
        reader.read(fields, "for", delay->duration, parse_duration_or_forever);
        if (!fields.mentions("for")) {
            reader.problems().add({fields.place("inject"), "delay needs 'for'",
                                   "say how long: a duration like 2s, or forever"});
        }
    } else if (auto* cancel = std::get_if<Cancel>(&effect)) {
        reader.read(fields, "signal", cancel->signal, parse_signal);
        reader.read(fields, "blocked", cancel->blocked, parse_duration);
        reader.read(fields, "target", cancel->target, [](const Value& value) {
            return static_cast<Cancel::Target>(parse_choice(value, "target", target_names));
        });
    }
}

Trigger read_call_trigger(const Fields& fields, Reader& reader) {
    Problems& problems = reader.problems();
    const std::size_t before = problems.count();
    CallTrigger trigger{read_selector(fields, {sys::Family::read, sys::Family::write}, reader)};
    reader.read(fields, "nth", trigger.nth, [](const Value& value) { return parse_count(value); });
    reader.read(fields, "bytes", trigger.bytes, parse_some_bytes);
    if (fields.find("nth") != nullptr && fields.find("bytes") != nullptr) {
        problems.add({std::max(fields.place("nth"), fields.place("bytes")),
                      "a trigger counts calls or bytes, not both", "remove 'nth' or 'bytes'"});
    }
    if (problems.count() == before) check_possible(trigger, fields, problems);
    return trigger;
}

std::optional<Trigger> read_trigger(const Node* node, Reader& reader) {
    if (node == nullptr) return std::nullopt;
    if (!node->is_map() || node->children.empty()) {
        reader.problems().add({node->offset, fmt::format("{} must be a trigger", quote(node->key)),
                               "write {time: 2s}, {output: REGEX} or {call: write, nth: 3}"});
        return std::nullopt;
    }
    const Fields fields(*node, Level::trigger, reader.problems());
    const std::string_view alone = fields.find("output") != nullptr ? "output" : "time";
    if (fields.find(alone) == nullptr) return read_call_trigger(fields, reader);
    for (const Key& key : keys(Level::trigger)) {
        if (key.name == alone || fields.find(key.name) == nullptr) continue;
        reader.problems().add(
            {fields.place(key.name),
             fmt::format("'{}' cannot go with '{}' in a trigger", key.name, alone),
             "a trigger is only 'output', only 'time', or a choice of calls"});
    }
    std::optional<Trigger> trigger;
    reader.each(fields, "output",
                [&](const Value& v) { trigger = OutputTrigger{reader.regex(v)}; });
    reader.each(fields, "time", [&](const Value& v) {
        // Anywhere else a plus sign is only a sign.
        const bool relative = sys::lower(node->key) == "until" && v.word().starts_with('+');
        trigger = TimeTrigger{.time = parse_duration(v), .relative = relative};
    });
    return trigger;
}

Timing read_timing(const Fields& fields, Reader& reader) {
    Timing timing;
    reader.each(fields, "nth", [&](const Value& value) {
        timing.last = value.word() == "last";
        if (!timing.last) timing.nth = parse_count(value, "last");
    });
    reader.read(fields, "probability", timing.probability, parse_probability);
    if (timing.probability) timing.times = unlimited;
    reader.read(fields, "times", timing.times, [](const Value& value) {
        return value.word() == "forever" ? unlimited : parse_count(value, "forever");
    });
    timing.after = read_trigger(fields.find("after"), reader);
    timing.until = read_trigger(fields.find("until"), reader);
    return timing;
}

}  // namespace

std::optional<Fault> read_fault(const Node& node, Reader& reader) {
    Problems& problems = reader.problems();
    if (!node.is_map()) {
        problems.add(
            {node.offset, "a fault must be a mapping", "start it like '- inject: ENOSPC'"});
        return std::nullopt;
    }
    reader.spend(sizeof(Fault), node.offset);
    const std::size_t before = problems.count();
    const Fields fields(node, Level::fault, problems);
    if (!fields.mentions("inject")) {
        problems.add({node.offset, "this fault has no 'inject'",
                      "say what happens; if these keys continue the fault above, remove the '-'"});
    }
    std::optional<Effect> effect;
    reader.read(fields, "inject", effect, parse_effect);
    if (effect) read_options(*effect, fields, reader);

    Fault fault{effect.value_or(Errno{})};
    fault.selector = read_selector(fields, default_families(fault.effect), reader);
    fault.timing = read_timing(fields, reader);
    // What is left of a fault with mistakes may look impossible when the fault is not.
    if (!effect || problems.count() != before) return std::nullopt;
    check_possible(fault, fields, problems);
    fault.text = effect_name(fault.effect) + inject_words(node, reader);
    return fault;
}

}  // namespace faultrun::scenario
