// The keys of a fault and of its triggers, whether they come from a file or from `--inject`.

#include <algorithm>

#include "scenario/keys/row.hpp"
#include "scenario/read/reader.hpp"
#include "scenario/read/values.hpp"
#include "scenario/write.hpp"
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

std::uint64_t parse_some_bytes(const Value& value) {
    const std::uint64_t bytes = parse_size(value);
    if (bytes == 0) value.reject("is no bytes at all", "write 1 or more");
    return bytes;
}

void read_nth(Fault& fault, const Entry& entry) {
    entry.each([&](const Value& value) {
        fault.timing.last = value.word() == "last";
        fault.timing.each = value.word() == "each";
        if (!fault.timing.last && !fault.timing.each)
            fault.timing.nth = parse_count(value, {"last", "each"});
    });
}

Node write_nth(const Fault& fault) {
    if (fault.timing.nth) return literal(std::to_string(*fault.timing.nth));
    if (fault.timing.each) return literal("each");
    return fault.timing.last ? literal("last") : Node{};
}

void read_for(Fault& fault, const Entry& entry) {
    entry.each([&](const Value& value) {
        const Duration duration = parse_duration_or_forever(value);
        if (auto* delay = std::get_if<Delay>(&fault.effect)) {
            delay->duration = duration;
        } else {
            fault.timing.duration = duration;
        }
    });
}

Node write_for(const Fault& fault) {
    if (const auto* delay = std::get_if<Delay>(&fault.effect))
        return literal(exact_text(delay->duration));
    return fault.timing.duration ? literal(exact_text(*fault.timing.duration)) : Node{};
}

// What `times` is when it is not given.
std::uint64_t default_times(const Fault& fault) {
    const bool fails_calls = std::holds_alternative<Errno>(fault.effect) ||
                             std::holds_alternative<Short>(fault.effect) ||
                             std::holds_alternative<WritebackFailed>(fault.effect);
    return fault.timing.probability || (fails_calls && fault.timing.duration) ? unlimited : 1;
}

Node write_descriptors(const Selector& selector) {
    std::vector<std::string> names;
    names.reserve(selector.streams.size() + selector.descriptors.size());
    for (const Stream it : selector.streams)
        names.emplace_back(stream_names.at(static_cast<int>(it)));
    for (const int it : selector.descriptors) names.push_back(std::to_string(it));
    return unwrapped(list_of(names, literal));
}

// A selector that names no calls gets those of `defaults`.
void complete_selector(Selector& selector, const Effect& defaults, const Fields& fields,
                       Problems& problems) {
    fields.refuse_both("call", "syscall",
                       "keep 'call' for whole families, or 'syscall' for exact names", problems);
    selector.default_calls = selector.families.empty() && selector.syscalls.empty();
    if (selector.default_calls) selector.families = default_families(defaults);
}

std::optional<Trigger> read_trigger(const Entry& entry) {
    Problems& problems = entry.reader.problems();
    const Node& node = entry.node();
    if (!node.is_map() || node.children.empty()) {
        problems.add({node.offset, fmt::format("{} must be a trigger", quote(node.key)),
                      "write {time: 2s}, {output: REGEX} or {call: write, nth: 3}"});
        return std::nullopt;
    }
    const Fields fields(node, Level::trigger, problems);
    const std::size_t before = problems.count();
    TriggerKeys given;
    read_rows(trigger_rows(), given, fields, entry.reader);
    const std::string_view alone = fields.find("output") != nullptr ? "output" : "time";
    if (fields.find(alone) == nullptr) {
        complete_selector(given.selector, Errno{}, fields, problems);
        fields.refuse_both("nth", "bytes", "a trigger counts calls or bytes, not both", problems);
        if (problems.count() == before) check_possible(given, fields, problems);
        return CallTrigger{given.selector, given.nth, given.bytes};
    }
    for (const Key& key : keys(Level::trigger)) {
        if (key.name == alone || fields.find(key.name) == nullptr) continue;
        problems.add({fields.place(key.name),
                      fmt::format("'{}' cannot go with '{}' in a trigger", key.name, alone),
                      "a trigger is only 'output', only 'time', or a choice of calls"});
    }
    if (!given.time) return OutputTrigger{given.output};
    // Outside `until`, a plus sign is only a sign.
    return TimeTrigger{given.time->time, given.time->relative && entry.key == "until"};
}

Node write_trigger(const std::optional<Trigger>& trigger) {
    if (!trigger) return {};
    TriggerKeys given;
    TriggerKeys usual;
    if (const auto* output = std::get_if<OutputTrigger>(&*trigger)) given.output = output->regex;
    if (const auto* time = std::get_if<TimeTrigger>(&*trigger)) given.time = *time;
    if (const auto* call = std::get_if<CallTrigger>(&*trigger)) given = {*call};
    if (given.selector.default_calls) usual.selector.families = default_families(Errno{});
    Node map = write_rows(trigger_rows(), given, usual);
    // A trigger needs at least one key.
    if (map.is_empty()) map.set("nth", literal("1"));
    return map;
}

Row<Fault> trigger_row(std::string_view name, std::optional<Trigger> Timing::*member,
                       std::string_view summary) {
    return {{name, Shape::trigger, Count::one, summary},
            [=](Fault& fault, const Entry& entry) { fault.timing.*member = read_trigger(entry); },
            [=](const Fault& fault) { return write_trigger(fault.timing.*member); }};
}

// `after` also takes the word `exit`.
Row<Fault> after_row(std::string_view summary) {
    const Row<Fault> trigger = trigger_row("after", &Timing::after, summary);
    const auto read = [=](Fault& fault, const Entry& entry) {
        const Node& node = entry.node();
        if (node.is_map() || node.is_list() || entry.reader.value(node).word() != "exit")
            return trigger.read(fault, entry);
        if (auto* cut = std::get_if<PowerLoss>(&fault.effect)) {
            cut->after_exit = true;
        } else {
            entry.reader.problems().add({node.offset,
                                         "this can never fire: the program has ended by then",
                                         "'after: exit' goes with power-loss"});
        }
    };
    const auto write = [=](const Fault& fault) {
        const auto* cut = std::get_if<PowerLoss>(&fault.effect);
        return cut != nullptr && cut->after_exit ? literal("exit") : trigger.write(fault);
    };
    return {trigger.key, read, write};
}

void check_options(const Effect& effect, const Fields& fields, Problems& problems) {
    const FaultType& type = fault_type(effect);
    for (const Key& key : keys(Level::fault)) {
        if (!fields.find(key.name) || std::ranges::count(type.options, key.name) > 0) continue;
        const auto owners = faults_with_option(key.name);
        if (owners.empty()) continue;
        std::string hint = "it goes with " + alternatives(owners);
        if (key.name == "bytes") hint += "; to wait for so many bytes, put it under 'after'";
        problems.add({fields.place(key.name),
                      fmt::format("{} has no option '{}'", effect_name(effect), key.name), hint});
    }
    if (!type.required.empty() && !fields.mentions(type.required)) {
        problems.add({fields.place("inject"),
                      fmt::format("{} needs '{}'", type.name, type.required),
                      std::string(type.required_hint)});
    }
}

// Gives each key of a tidy mapping its `shown` text. Values from `--inject` are put as a file would
// have them: lists in brackets, and `${` as plain text.
void record_spelling(Node& map, Level level, Reader& reader) {
    for (Node& child : map.children) {
        if (child.is_map()) {
            record_spelling(child, Level::trigger, reader);
            continue;
        }
        for (const Node* item : items(child))
            child.shown += (child.shown.empty() ? "" : ",") + reader.value(*item).shown;
        if (reader.has_scope() || child.is_list()) continue;
        const auto trimmed = [](std::string_view name) { return literal(sys::trim(name)); };
        Node value = find_key(level, child.key)->count == Count::names
                         ? unwrapped(list_of(sys::split(child.text, ','), trimmed))
                         : literal(child.text);
        value.key = child.key;
        value.shown = child.shown;
        child = std::move(value);
    }
}

// clang-format off
template <class O>
Rows<O> with_selector_rows(Rows<O> rows, const Rows<O>& later) {
    using enum Count;
    using Text = Scalar<std::string>;
    const Scalar<sys::Family> family{Shape::family, parse_family, [](sys::Family it) { return std::string(sys::family_name(it)); }};
    const Scalar<int> syscall{Shape::syscall, parse_syscall, [](int it) { return std::string(sys::syscall_by_number(it).name); }};
    rows.insert(rows.end(), {
        row<O>("call", &Selector::families, family, names, "Families of calls."),
        row<O>("syscall", &Selector::syscalls, syscall, names, "System calls by their exact names."),
        row<O>("path", &Selector::path, Text{Shape::text, parse_path}, one, "A glob on the file that the call acts on."),
        {{"fd", Shape::descriptor, names, "Standard streams by name, or descriptors by number."},
         [](O& it, const Entry& entry) { entry.each([&](const Value& value) { add_descriptor(it.selector, value); }); },
         [](const O& it) { return write_descriptors(it.selector); }},
        row<O>("kind", &Selector::kind, choice<Kind>(Shape::kind, "kind", kind_names), one, "What the call acts on."),
        row<O>("address", &Selector::address, Text{Shape::text, parse_address}, one, "A socket's peer: HOST:PORT or unix:GLOB."),
        row<O>("local", &Selector::local, Text{Shape::text, parse_address}, one, "A socket's own address, written like address."),
        row<O>("process", &Selector::process, Text{Shape::text, parse_lineage}, one, "The calling process, by lineage."),
        row<O>("program", &Selector::program, Text{Shape::text, parse_program}, one, "A glob on the base name of the caller's executable."),
        row<O>("thread", &Selector::thread, Text{Shape::text, parse_thread}, one, "main, other, or a glob on the calling thread's name."),
        row<O>("stack", &Selector::stack, Text{Shape::text, parse_text}, one, "A glob on the function or the file of some frame."),
    });
    rows.insert(rows.end(), later.begin(), later.end());
    return rows;
}

}  // namespace

const Rows<Fault>& fault_rows() {
    static const Rows<Fault> rows = [] {
        using enum Count;
        using F = Fault;
        using Number = Scalar<std::uint64_t>;
        const Number times{Shape::count_or_forever,
                           [](const Value& it) { return it.word() == "forever" ? unlimited : parse_count(it, {"forever"}); },
                           [](std::uint64_t it) { return it == unlimited ? "forever" : std::to_string(it); }};
        const Scalar<int> signal{Shape::signal, parse_signal, signal_text};
        const Scalar<Duration> duration{Shape::duration, parse_duration, exact_text};
        return with_selector_rows<F>({
            row<F>("inject", &F::effect, Scalar<Effect>{Shape::fault_name, parse_effect, effect_name}, one,
                   "An errno, or the name of another fault."),
            row<F>("bytes", &Short::bytes, Number{Shape::size, parse_some_bytes}, one,
                   "For short, the bytes to move; for disk-full, the bytes still free.")
                .bound(&DiskFull::bytes, Number{Shape::size, parse_size}),
            {{"for", Shape::duration_or_forever, one, "For delay, how long the call is held back; for any other fault, how long it lasts."},
             read_for, write_for},
            row<F>("service", &ServiceDown::service, Scalar<std::string>{Shape::text, parse_text}, one, "The service that goes down."),
            row<F>("signal", &Cancel::signal, signal, one, "The signal to send.").bound(&ServiceDown::signal, signal),
            row<F>("target", &Cancel::target, choice<Cancel::Target>(Shape::target, "target", target_names), one, "Who gets the signal."),
            row<F>("blocked", &Cancel::blocked, duration, one, "Counts only calls that have been blocked this long."),
            row<F>("kill_after", &Cancel::kill_after, duration, one, "SIGKILL follows the signal this much later."),
            row<F>("direction", &PeerSilent::direction, choice<PeerSilent::Direction>(Shape::direction, "direction", direction_names), one,
                   "Which packets vanish: both ways, or only those that come in."),
            row<F>("latency", &PeerSlow::latency, duration, one, "How late the peer's data arrives."),
            row<F>("unread", &PeerReset::unread, choice<PeerReset::Unread>(Shape::unread, "choice", unread_names), one,
                   "With drop, the reset waits for the peer's reply, and discards it."),
            row<F>("model", &PowerLoss::model, choice<DiskModel>(Shape::disk_model, "model", disk_model_names), one,
                   "What a disk may lose: journal, as ext4 and XFS, or all that posix allows."),
            row<F>("states", &PowerLoss::states, Number{Shape::count, [](const Value& it) { return parse_count(it); }}, one,
                   "The most states of the disk to try."),
            row<F>("state", &PowerLoss::state, Scalar<std::string>{Shape::text, parse_state_pin}, one,
                   "The only state to try, as a report names it."),
            row<F>("older_data", &PowerLoss::older_data, Scalar<bool>{Shape::boolean, parse_boolean}, one,
                   "Whether a state that destroys a file from before the run is a broken invariant."),
        }, {
            {{"nth", Shape::nth, one, "The first matching call to hit. With each, there is one run for each matching call."}, read_nth, write_nth},
            row<F>("times", &Timing::times, times, one, "How many matching calls to hit."),
            row<F>("probability", &Timing::probability, Scalar<double>{Shape::probability, parse_probability}, one,
                   "The chance that a matching call is hit."),
            after_row("Waits for this before it counts calls. For power-loss it may be exit."),
            trigger_row("until", &Timing::until, "Ends the fault at this."),
            row<F>("during", &Timing::during, choice<Phase>(Shape::phase, "phase", phase_names), one,
                   "Whether it hits the program or the recovery."),
        });
    }();
    return rows;
}

const Rows<TriggerKeys>& trigger_rows() {
    static const Rows<TriggerKeys> rows = [] {
        using enum Count;
        using T = TriggerKeys;
        using Number = Scalar<std::uint64_t>;
        const Scalar<TimeTrigger> time{Shape::duration,
                                       [](const Value& it) { return TimeTrigger{parse_duration(it), it.word().starts_with('+')}; },
                                       [](const TimeTrigger& it) { return (it.relative ? "+" : "") + exact_text(it.time); }};
        return with_selector_rows<T>({}, {
            row<T>("nth", &T::nth, Number{Shape::count, [](const Value& it) { return parse_count(it); }}, one,
                   "Met when this matching call has returned."),
            row<T>("bytes", &T::bytes, Number{Shape::size, parse_some_bytes}, one, "Met when matching calls have moved this much."),
            row<T>("output", &T::output, Scalar<std::string>{Shape::regex, &Value::text}, one,
                   "Met at a line of stdout or stderr that matches."),
            row<T>("time", &T::time, time, one, "Met this long after the program started. In until, +3s counts from the fault's start."),
        });
    }();
    return rows;
}
// clang-format on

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
    Fault fault{};
    read_rows(fault_rows(), fault, fields, reader);
    if (fault.effect != Effect{}) check_options(fault.effect, fields, problems);
    complete_selector(fault.selector, fault.effect, fields, problems);
    if (!fields.find("times")) fault.timing.times = default_times(fault);
    // What is left of a fault with mistakes may look impossible when the fault is not.
    if (problems.count() != before) return std::nullopt;
    check_possible(fault, fields, problems);
    check_power_fault(fault, fields, problems);

    Node written = tidy(node, Level::fault);
    record_spelling(written, Level::fault, reader);
    fault.as_read = std::make_shared<const Fault>(fault);
    fault.source = std::make_shared<const Node>(std::move(written));
    fault.text = fault_text(fault);
    return fault;
}

Node fault_node(const Fault& fault) {
    Fault usual{fault_type(fault.effect).defaults};
    if (fault.selector.default_calls) usual.selector.families = default_families(fault.effect);
    usual.timing.times = default_times(fault);
    Node map = write_rows(fault_rows(), fault, usual, fault.source.get(), fault.as_read.get());
    for (const Row<Fault>& it : fault_rows()) {
        const bool required =
            it.key.name == "inject" || it.key.name == fault_type(fault.effect).required;
        if (required && map.find(it.key.name) == nullptr) map.set(it.key.name, it.write(fault));
    }
    return tidy(map, Level::fault);
}

}  // namespace faultrun::scenario
