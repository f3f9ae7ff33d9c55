#include "scenario/keys/service_rows.hpp"

#include <re2/re2.h>

#include "scenario/read/definitions.hpp"
#include "scenario/read/values.hpp"
#include "scenario/read/variables.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

constexpr const char* ready_hint = "write {port: '${PORT}'}, {output: REGEX} or {check: COMMAND}";

// A service's output is kept in files that are named after it.
void check_service_name(const Node& service, Problems& problems) {
    static const RE2 fit(R"(\w[\w.-]{0,63})");
    if (RE2::FullMatch(service.key, fit)) return;
    problems.add({service.key_offset, fmt::format("{} cannot name a service", quote(service.key)),
                  "use up to 64 letters, digits, '_', '-' and '.', and no '-' or '.' first"});
}

Service read_service(const Node& node, Reader& reader) {
    Problems& problems = reader.problems();
    reader.spend(sizeof(Service), node.offset);
    check_service_name(node, problems);
    Service service{.name = node.key};
    if (!node.is_map()) {
        problems.add({node.key_offset,
                      fmt::format("the service {} must be a mapping", quote(node.key)),
                      "give its command as 'run', as in {run: [redis-server]}"});
        return service;
    }
    const Fields fields(node, Level::service, problems);
    if (!fields.mentions("run")) {
        problems.add({node.key_offset, fmt::format("the service {} has no 'run'", quote(node.key)),
                      run_hint});
    }
    Scope* outer = reader.scope();
    Scope scope = outer->inner();
    const Definitions env = read_env(fields.find("env"), problems);
    define_all(env, scope);
    service.env = evaluate_all(env, scope, reader);
    reader.use(&scope);
    read_rows(service_rows(), service, fields, reader);
    reader.use(outer);
    return service;
}

}  // namespace

std::optional<CommandLine> read_command(const Entry& entry) {
    Problems& problems = entry.reader.problems();
    const Node& run = entry.node();
    const std::size_t before = problems.count();
    Argv words;
    for (const Node* word : items(run)) {
        problems.attempt([&] {
            words.push_back(
                (run.is_list() ? entry.reader.value(*word) : entry.reader.shell(run)).text);
        });
    }
    if (problems.count() != before) return std::nullopt;
    if (words.empty() || (run.is_list() ? words[0].empty() : sys::trim(words[0]).empty())) {
        problems.add({run.offset, fmt::format("'{}' is empty", entry.key),
                      fmt::format("name the program, as in '{}: [./app, --flag]'", entry.key)});
        return std::nullopt;
    }
    return run.is_list() ? CommandLine(words) : ShellCommand{words[0]};
}

Node write_command(const CommandLine& command) {
    const auto* argv = std::get_if<Argv>(&command);
    return argv ? list_of(*argv, literal) : verbatim(std::get<ShellCommand>(command).text);
}

Node write_variables(const Variables& variables) {
    Node map{.type = Node::Type::map};
    for (const auto& variable : variables) map.append(variable.first, literal(variable.second));
    return map;
}

Readiness read_ready(const Entry& entry) {
    Problems& problems = entry.reader.problems();
    const Node& node = entry.node();
    if (!node.is_map() || node.children.empty()) {
        problems.add({node.offset, "'ready' must say how to tell", ready_hint});
        return {};
    }
    const Fields fields(node, Level::ready, problems);
    for (const auto& [a, b] : {std::pair{"port", "output"}, {"port", "check"}, {"output", "check"}})
        fields.refuse_both(a, b, "keep one; a 'check' can test several things", problems);
    Readiness ready;
    read_rows(ready_rows(), ready, fields, entry.reader);
    return ready;
}

Node write_ready(const Readiness& ready) {
    return write_rows(ready_rows(), ready, {});
}

std::vector<Service> read_services(const Entry& entry) {
    if (!entry.node().is_map()) {
        entry.reader.problems().add({entry.node().offset, "'services' must map names to services",
                                     "write it like {db: {run: [redis-server]}}, with no '-'"});
        return {};
    }
    std::vector<Service> services;
    for (const Node& it : entry.node().children) services.push_back(read_service(it, entry.reader));
    return services;
}

Node write_services(const std::vector<Service>& services) {
    Node map{.type = Node::Type::map};
    for (const Service& it : services) map.append(it.name, write_rows(service_rows(), it, {}));
    return map;
}

// clang-format off
const Rows<Service>& service_rows() {
    static const Rows<Service> rows = [] {
        using enum Count;
        using S = Service;
        return Rows<S>{
            {{"run", Shape::command, one, "The service: a list of arguments, or a shell command."},
             [](S& it, const Entry& entry) { it.run = read_command(entry).value_or(Argv{}); },
             [](const S& it) { return write_command(it.run); }},
            {{"ready", Shape::ready, optional, "How to tell that the service is ready."},
             [](S& it, const Entry& entry) { it.ready = read_ready(entry); },
             [](const S& it) { return write_ready(it.ready); }},
            row<S>("stop", &S::stop, Scalar<int>{Shape::signal, parse_signal, signal_text}, optional, "The signal that ends the service."),
            {{"env", Shape::variables, optional, "Variables to add to the service's environment."},
             nullptr, [](const S& it) { return write_variables(it.env); }},
            row<S>("user", &S::user, Scalar<std::string>{Shape::text, parse_text}, optional, "Who runs the service, if faultrun is root."),
        };
    }();
    return rows;
}

const Rows<Readiness>& ready_rows() {
    static const Rows<Readiness> rows = [] {
        using enum Count;
        using R = Readiness;
        using Text = Scalar<std::string>;
        return Rows<R>{
            row<R>("port", &R::port, Text{Shape::port, parse_port}, one, "Ready once something listens on this TCP port."),
            row<R>("output", &R::output, Text{Shape::regex, &Value::text}, one, "Ready at a line of stdout or stderr that matches."),
            row<R>("check", &R::check, Text{Shape::shell, parse_text}, one, "Ready once this succeeds."),
        };
    }();
    return rows;
}
// clang-format on

}  // namespace faultrun::scenario
