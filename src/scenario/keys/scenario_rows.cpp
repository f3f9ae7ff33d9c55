// The keys at the top level of a scenario, and those under `expect`.

#include <filesystem>

#include "scenario/keys/file_rows.hpp"
#include "scenario/keys/row.hpp"
#include "scenario/keys/service_rows.hpp"
#include "scenario/read/consistency.hpp"
#include "scenario/read/reader.hpp"
#include "scenario/read/values.hpp"
#include "scenario/read/variables.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

// `recover: ${NAME}` is a shell command too, unless the name stands for true or false.
std::optional<bool> as_switch(const Entry& entry) try {
    return entry.node().is_scalar() ? to_boolean(entry.reader.value(entry.node())) : std::nullopt;
} catch (const Problem&) {
    return std::nullopt;
}

void read_recover(Scenario& scenario, const Entry& entry) {
    if (const auto again = as_switch(entry)) {
        if (*again) scenario.recover = RunAgain{};
    } else if (auto command = read_command(entry)) {
        scenario.recover = std::move(*command);
    }
}

Node write_recover(const Scenario& scenario) {
    if (!scenario.recover) return {};
    const auto* command = std::get_if<CommandLine>(&*scenario.recover);
    return command != nullptr ? write_command(*command) : literal("true");
}

void read_workdir(Scenario& scenario, const Entry& entry) {
    entry.each([&](const Value& it) { scenario.workdir = find_workdir(it, scenario.directory); });
}

// A fault may be the words that `--inject` takes, or a variable that holds them.
Node as_mapping(const Node& fault, const Reader& reader) {
    const Node* words = reader.scope()->definition_of(fault);
    if (words == nullptr && sys::contains(fault.text, "=")) words = &fault;
    return words != nullptr ? inject_tree(*words, reader.problems()) : fault;
}

void read_faults(Scenario& scenario, const Entry& entry) {
    for (const Node* node : items(entry.node())) {
        entry.reader.problems().attempt([&] {
            if (auto fault = read_fault(as_mapping(*node, entry.reader), entry.reader))
                scenario.faults.push_back(std::move(*fault));
        });
    }
}

void read_expect(Scenario& scenario, const Entry& entry) {
    Problems& problems = entry.reader.problems();
    if (!entry.node().is_map()) {
        return problems.add({entry.node().offset, "'expect' must be a mapping",
                             "write it like {outcome: survived}, with no '-' before its keys"});
    }
    read_rows(expect_rows(), scenario.expect, {entry.node(), Level::expect, problems},
              entry.reader);
}

Duration parse_horizon(const Value& value) {
    // The kernel's times end in the year 2262.
    constexpr Duration furthest = std::chrono::hours(24 * 365 * 10);
    const Duration horizon = parse_duration(value);
    if (horizon > furthest) value.reject("is too far", "the horizon can be ten years at most");
    if (horizon > Duration::zero()) return horizon;
    value.reject("leaves no time to run", "write a duration like 4h");
}

Duration parse_timeout(const Value& value) {
    const Duration timeout = parse_duration_or_forever(value);
    if (timeout > Duration::zero()) return timeout;
    value.reject("leaves no time to run", "write 'forever' for no timeout");
}

sys::Exit parse_exit(const Value& value) {
    if (value.word().find_first_of("+-0123456789") == 0) return {.code = parse_status(value)};
    return {.signal = parse_signal(value)};
}

std::string exit_text(const sys::Exit& exit) {
    return exit.signal != 0 ? sys::signal_name(exit.signal) : std::to_string(exit.code);
}

// What the author wrote for this one run: its name, and its values of the matrix.
Node written_run(const Scenario& scenario) {
    Node root = tidy(*scenario.source, Level::scenario);
    const Node* name = root.find("name");
    if (name == nullptr || sys::trim(name->text).empty())
        root.set("name", literal(std::filesystem::path(scenario.as_read->file).stem().string()));
    Problems none("", "");
    const auto axes = read_matrix(root.find("matrix"), none);
    const auto chosen = combination(axes, scenario.combination);
    Node matrix{.type = Node::Type::map};
    for (std::size_t i = 0; i < axes.size(); ++i)
        matrix.append(axes[i].name, {.type = Node::Type::list, .children = {*chosen[i]}});
    root.set("matrix", std::move(matrix));
    return root;
}

}  // namespace

// clang-format off
const Rows<Scenario>& scenario_rows() {
    static const Rows<Scenario> rows = [] {
        using enum Count;
        using S = Scenario;
        using Text = Scalar<std::string>;
        const Text shell{Shape::shell, &Value::text};
        const Text output{Shape::text, parse_output_file};
        const Text prose{Shape::any_text, [](const Value& it) { return std::string(sys::trim(it.shown)); }};
        return Rows<S>{
            {{"name", Shape::any_text, optional, "Names the run in reports."},
             nullptr, [](const S& it) { return literal(it.name); }},
            row<S>("description", &S::description, prose, optional, "Says in reports what the scenario is about."),
            {{"ports", Shape::variable_name, list, "Names of variables that each get a free TCP port."},
             nullptr, [](const S& it) { return list_of(it.ports, literal); }},
            {{"services", Shape::services, optional, "What the program depends on, by name. They start in this order."},
             [](S& it, const Entry& entry) { it.services = read_services(entry); },
             [](const S& it) { return write_services(it.services); }},
            {{"run", Shape::command, one, "The program: a list of arguments, or a shell command."},
             [](S& it, const Entry& entry) { it.run = read_command(entry).value_or(Argv{}); },
             [](const S& it) { return write_command(it.run); }},
            {{"ready", Shape::ready, optional, "How to tell that the program is ready."},
             [](S& it, const Entry& entry) { it.ready = read_ready(entry); },
             [](const S& it) { return write_ready(it.ready); }},
            row<S>("workload", &S::workload, shell, optional, "Makes the program a server, and runs once it is ready."),
            row<S>("stop", &S::stop, Scalar<int>{Shape::signal, parse_signal, signal_text}, optional, "The signal that ends a server."),
            {{"recover", Shape::command, optional, "Runs once the program has ended: a command, or true for run again."},
             read_recover, write_recover},
            row<S>("user", &S::user, Text{Shape::text, parse_text}, optional, "Who runs the commands, if faultrun is root."),
            files_row(),
            links_row(),
            {{"workdir", Shape::text, optional, "An existing folder to run in, instead of a fresh one."},
             read_workdir, [](const S& it) { return literal(it.workdir); }},
            row<S>("build", &S::build, shell, optional, "Runs once; every run gets a copy of what it makes."),
            row<S>("setup", &S::setup, shell, optional, "Runs before each run."),
            row<S>("teardown", &S::teardown, shell, optional, "Runs after each run."),
            {{"env", Shape::variables, optional, "Variables to add to the environment."},
             nullptr, [](const S& it) { return write_variables(it.env); }},
            row<S>("stdin", &S::stdin_file, Text{Shape::text, parse_text}, one, "The file that the program reads as its input."),
            row<S>("stdout", &S::stdout_file, output, one, "A file for the program's output, instead of a pipe."),
            row<S>("stderr", &S::stderr_file, output, one, "A file for the program's errors, instead of a pipe."),
            row<S>("timeout", &S::timeout, Scalar<Duration>{Shape::duration_or_forever, parse_timeout, exact_text}, optional,
                   "How long the program may run."),
            row<S>("clock", &S::clock, choice<ClockMode>(Shape::clock, "clock", clock_names), optional,
                   "With 'skip', the program's clocks jump ahead whenever it only waits."),
            row<S>("horizon", &S::horizon, Scalar<Duration>{Shape::duration, parse_horizon, exact_text}, optional,
                   "How far a clock that skips may go."),
            row<S>("seed", &S::seed, Scalar<std::uint64_t>{Shape::integer, parse_integer}, optional, "Fixes the draws of 'probability'."),
            {{"matrix", Shape::matrix, optional, "Lists of values: one run for each combination."},
             nullptr, [](const S& it) { return write_variables(it.matrix); }},
            row<S>("success", &S::success, Scalar<int>{Shape::status, parse_status}, names,
                   "The exit statuses by which the program claims success."),
            row<S>("baseline", &S::baseline, Scalar<bool>{Shape::boolean, parse_boolean}, optional,
                   "Whether a run that does not survive is tried without faults."),
            {{"faults", Shape::fault, list, "What to inject, where and when."},
             read_faults, [](const S& it) { return list_of(it.faults, fault_node); }},
            {{"expect", Shape::expect, optional, "What must come of it."},
             read_expect, [](const S& it) { return write_rows(expect_rows(), it.expect, {}); }},
        };
    }();
    return rows;
}

const Rows<Expectation>& expect_rows() {
    static const Rows<Expectation> rows = [] {
        using enum Count;
        using E = Expectation;
        const Scalar<std::string> shell{Shape::shell, &Value::text};
        const Scalar<std::string> regex{Shape::regex, &Value::text};
        return Rows<E>{
            row<E>("outcome", &E::outcomes, choice<Outcome>(Shape::outcome, "outcome", outcome_names), names, "The outcomes that pass."),
            row<E>("exit", &E::exits, Scalar<sys::Exit>{Shape::status_or_signal, parse_exit, exit_text}, names,
                   "The exit statuses and signals that pass."),
            row<E>("stdout", &E::stdout_patterns, regex, list, "Regexes that must all be found in stdout."),
            row<E>("stderr", &E::stderr_patterns, regex, list, "Regexes that must all be found in stderr."),
            row<E>("check", &E::check, shell, one, "Must succeed whenever the program claims success."),
            row<E>("invariant", &E::invariant, shell, one, "Must succeed however the program ends."),
            row<E>("grace", &E::grace, Scalar<Duration>{Shape::duration, parse_duration, exact_text}, one,
                   "How long descendants may outlive the program."),
        };
    }();
    return rows;
}
// clang-format on

void read_scenario(const Fields& top, Scenario& scenario, Reader& reader) {
    Problems& problems = reader.problems();
    if (!top.mentions("run")) problems.add({top.node().offset, "'run' is missing", run_hint});
    // A timeout with a mistake must not make the faults look late.
    if (top.find("timeout") != nullptr) scenario.timeout = forever;
    if (top.find("horizon") != nullptr) scenario.horizon = forever;
    read_rows(scenario_rows(), scenario, top, reader);
    // A key that a mistake has left out would look as if it were missing.
    if (problems.count() == 0) check_consistent(scenario, top, problems);
    for (const std::string_view key : {"files", "links"}) {
        if (top.find(key) == nullptr || items(*top.find(key)).empty()) continue;
        top.refuse_both(
            key, "workdir",
            fmt::format("'{}' fills a fresh folder, and 'workdir' uses an existing one", key),
            problems);
    }
    check_possible(scenario, problems);
}

Node scenario_node(const Scenario& scenario) {
    const Scenario* as_read = scenario.as_read.get();
    const Node written = as_read != nullptr ? written_run(scenario) : Node{};
    Node root = write_rows(scenario_rows(), scenario, {}, &written, as_read);
    const Node* matrix = root.find("matrix");
    if (matrix == nullptr || (as_read != nullptr && as_read->name == scenario.name)) return root;
    // A matrix would add its values to this name, which is already whole, so they go into `env`.
    Node env{.type = Node::Type::map};
    for (const Node& axis : matrix->children) env.append(axis.key, *items(axis).front());
    if (const Node* given = root.find("env")) {
        for (const Node& entry : given->children) {
            if (std::ranges::count(matrix->children, entry.key, &Node::key) == 0)
                env.children.push_back(entry);
        }
    }
    root.set("env", std::move(env));
    root.erase("matrix");
    return root;
}

}  // namespace faultrun::scenario
