#include "explore/init/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "scenario/keys/row.hpp"
#include "scenario/write.hpp"
#include "story/draft.hpp"
#include "sys/files.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

using scenario::escape_variables;
using scenario::Node;
using Path = std::filesystem::path;

std::string value_in(const Variables& environment, std::string_view name) {
    const auto found = std::ranges::find(environment, name, &Variables::value_type::first);
    return found != environment.end() ? found->second : "";
}

// A path into the project must lead to the copy, and one out of it to where it led.
std::string portable_word(const std::string& word, const Path& folder) {
    const std::size_t start = word.starts_with('-') ? word.find('=') + 1 : 0;
    const std::string option = escape_variables(word.substr(0, start));
    const std::string path = word.substr(start);
    if (path.starts_with("../")) return option + "${SCENARIO_DIR}/" + escape_variables(path);
    if (folder.has_relative_path() && sys::is_beneath(path, folder))
        return option + "./" + escape_variables(path.substr(folder.native().size() + 1));
    return escape_variables(word);
}

// An active virtualenv is on the PATH of this shell, and of no other.
std::string search_path_for(const Path& folder, const Variables& environment) {
    std::string own;
    const std::string path = value_in(environment, "PATH");
    for (const std::string_view entry : sys::split(path, ':')) {
        if (!folder.has_relative_path() || !sys::is_beneath(entry, folder)) continue;
        own += "${SCENARIO_DIR}" + escape_variables(entry.substr(folder.native().size())) + ':';
    }
    return own.empty() ? "" : own + "${PATH}";
}

// After the script or the module that an interpreter runs, if there is one.
std::string name_for(const Argv& command) {
    static const RE2 interpreter(R"((python|pypy|node|java|ruby|perl|bash|sh)[\d.]*)");
    static const RE2 script(R"([\w./][\w./-]*)");
    const std::string program = Path(command.front()).filename();
    const auto word = std::find_if(command.begin() + 1, command.end(),
                                   [](const std::string& it) { return !it.starts_with('-'); });
    const bool has_script = RE2::FullMatch(program, interpreter) && word != command.end() &&
                            RE2::FullMatch(*word, script);
    return has_script ? Path(*word).filename().native() : program;
}

Node mapping_of(std::string_view key, Node value) {
    Node map{.type = Node::Type::map};
    map.set(key, std::move(value));
    return map;
}

Node literals(const std::vector<std::string>& texts) {
    return scenario::list_of(texts, scenario::literal);
}

std::string setup_for(const std::vector<std::string>& folders) {
    std::string words;
    for (const std::string& folder : folders)
        words += ' ' + sys::shell_quote(folder.starts_with('-') ? "./" + folder : folder);
    return words.empty() ? "" : "mkdir -p" + words;
}

}  // namespace

Draft draft_for(const Argv& command, const Path& folder, const Variables& environment) {
    Draft draft{.name = name_for(command), .search_path = search_path_for(folder, environment)};
    for (const std::string& word : command) draft.run.push_back(portable_word(word, folder));
    std::error_code error;
    const Path input = std::filesystem::read_symlink("/proc/self/fd/0", error);
    if (sys::is_beneath(input, folder) && std::filesystem::is_regular_file(input, error))
        draft.stdin_file = input.lexically_relative(folder);
    return draft;
}

void add_listener(Draft& draft, const std::string& address, const Variables& environment) {
    if (address.starts_with("unix:")) {
        draft.ready.check = "test -S " + sys::shell_quote(address.substr(5));
        return;
    }
    const std::string port = address.substr(address.rfind(':') + 1);
    const RE2 in_word("(^|[=:])" + port + "$");
    const auto names_port = [&](const std::string& it) { return RE2::PartialMatch(it, in_word); };
    // Of two equal numbers, one may be something else.
    const auto count = std::ranges::count_if(draft.run, names_port);
    if (count == 1)
        RE2::Replace(&*std::ranges::find_if(draft.run, names_port), in_word, "\\1${PORT}");
    draft.has_port = count == 1 || (count == 0 && value_in(environment, "PORT") == port);
    draft.ready.port = draft.has_port ? "${PORT}" : port;
}

std::vector<std::string> workloads_for(const Draft& draft, const std::string& address) {
    if (draft.ready.port.empty()) {
        const std::string socket = sys::shell_quote(address.substr(5));
        return {"curl -s -m 1 --unix-socket " + socket + " http://localhost/ || true", "true"};
    }
    std::string host = address.substr(0, address.rfind(':'));
    std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
    if (host == "0.0.0.0" || host == "::") host = host == "::" ? "::1" : "127.0.0.1";
    const std::string connect =
        fmt::format("exec 3<>/dev/tcp/{}/{}", host, draft.has_port ? "$PORT" : draft.ready.port);
    return {fmt::format(R"(bash -c '{} && printf "GET / HTTP/1.0\r\n\r\n" >&3 &&)"
                        "\n  {{ timeout 1 cat <&3; true; }}'\n",
                        connect),
            fmt::format("bash -c '{}'", connect), "true"};
}

std::string draft_text(const Draft& draft) {
    using scenario::literal;
    using scenario::verbatim;
    namespace remarks = story::draft;
    std::string text;
    const auto remark = [&](std::string_view lines) {
        for (const std::string_view line : sys::split(lines, '\n'))
            text += "# " + sys::printable(line) + '\n';
    };
    const auto add = [&](std::string_view key, const Node& value, std::string_view comment = "") {
        if (value.is_empty()) return;
        remark(comment);
        text += scenario::emit_yaml(mapping_of(key, value));
    };
    remark(remarks::heading(draft.file));
    add("name", literal(draft.name));
    if (draft.has_port) add("ports", literals({"PORT"}), remarks::ports);
    add("run", scenario::list_of(draft.run, verbatim));
    add("env", mapping_of("PATH", verbatim(draft.search_path)));
    add("stdin", literal(draft.stdin_file));
    add("files", literals(draft.inputs.files), remarks::files);
    add("links", literals(draft.inputs.links), remarks::links(draft.inputs.changed_links));
    add("setup", verbatim(setup_for(draft.inputs.folders)));
    add("ready", mapping_of("port", verbatim(draft.ready.port)));
    add("ready", mapping_of("check", verbatim(draft.ready.check)));
    add("workload", verbatim(draft.workload), remarks::workload);
    add("success",
        scenario::list_of(draft.success, [](int it) { return literal(std::to_string(it)); }));
    add("timeout",
        literal(draft.timeout >= forever ? "forever" : scenario::exact_text(draft.timeout)));
    if (draft.faults.empty()) {
        remark(remarks::no_faults);
    } else {
        remark(remarks::faults);
        text += "matrix:\n  FAULT:\n";
        for (const std::string& fault : draft.faults) {
            const std::string line = scenario::emit_yaml(mapping_of("x", verbatim(fault)));
            text += "    - " + line.substr(std::size("x:"));
        }
        add("faults", scenario::list_of(Argv{"${FAULT}"}, verbatim));
    }
    remark(remarks::check);
    return text;
}

}  // namespace faultrun::explore
