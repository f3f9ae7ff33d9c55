#include "scenario/write.hpp"

#include "scenario/keys/row.hpp"
#include "scenario/yaml/tree.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

void rewrite_values(Node& node, const Rewrite& rewrite) {
    if (node.is_scalar()) node.text = rewrite.each_value(node.text);
    for (Node& child : node.children) rewrite_values(child, rewrite);
}

void set_program(Node& run, const std::string& program) {
    if (run.is_list()) {
        run.children.front() = literal(program);
        return;
    }
    const std::size_t start = run.text.find_first_not_of(" \t\n");
    run.text.replace(start, run.text.find_first_of(" \t\n", start) - start,
                     sys::shell_quote(program));
}

}  // namespace

Fault explicit_fault(const Effect& effect) {
    Fault fault = default_fault(effect);
    if (const auto* cancel = std::get_if<Cancel>(&effect)) {
        Node written{.type = Node::Type::map};
        written.set("signal", literal(sys::signal_name(cancel->signal)));
        fault.as_read = std::make_shared<const Fault>(fault);
        fault.source = std::make_shared<const Node>(std::move(written));
    }
    return fault;
}

Fault pinned(Fault fault, std::optional<std::uint64_t> nth, std::uint64_t times,
             const std::string& path) {
    fault.timing.nth = nth;
    fault.timing.last = fault.timing.each = false;
    fault.timing.times = times;
    fault.timing.probability.reset();
    if (!path.empty()) fault.selector.path = path;
    return fault;
}

std::string to_yaml(const Scenario& scenario, const Rewrite& rewrite) {
    Node root = scenario_node(scenario);
    if (const Node* name = root.find("name"); name != nullptr && !rewrite.name_suffix.empty())
        root.set("name", verbatim(name->text + escape_variables(rewrite.name_suffix)));
    if (rewrite.files) {
        root.set("files", list_of(*rewrite.files, verbatim));
        if (!rewrite.files->empty()) root.erase("workdir");
    }
    if (rewrite.links) root.set("links", list_of(*rewrite.links, verbatim));
    if (rewrite.workdir) {
        root.set("workdir", verbatim(*rewrite.workdir));
        if (!rewrite.workdir->empty()) root.erase("files");
    }
    root.set("faults", list_of(scenario.faults, fault_node));
    for (Node& child : root.children) {
        const bool is_given = child.key == "files" && rewrite.files;
        if (rewrite.each_value && !is_given && child.key != "name" && child.key != "description")
            rewrite_values(child, rewrite);
    }
    if (rewrite.program) set_program(*root.find("run"), *rewrite.program);
    if (rewrite.stdin_file) root.set("stdin", literal(*rewrite.stdin_file));
    unescape_ports(root, scenario.ports);
    return emit_yaml(tidy(root, Level::scenario));
}

std::string escape_variables(std::string_view text) {
    return sys::replaced(text, "${", "$${");
}

}  // namespace faultrun::scenario
