#include "scenario/load.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "scenario/keys/row.hpp"
#include "scenario/read/definitions.hpp"
#include "scenario/read/limits.hpp"
#include "scenario/read/reader.hpp"
#include "scenario/read/variables.hpp"
#include "scenario/yaml/encoding.hpp"
#include "scenario/yaml/syntax.hpp"
#include "scenario/yaml/tree.hpp"
#include "sys/fd.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

namespace fs = std::filesystem;

// Stops one byte past the limit, as the file may be a device that never ends.
std::string read_capped(const std::string& file) {
    const sys::Fd fd(file == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : ::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    for (std::size_t size = 0; fd;) {
        text.resize(std::min<std::size_t>(2 * size + 4096, limits::file_bytes + 1));
        const auto count = TEMP_FAILURE_RETRY(::read(fd.get(), &text[size], text.size() - size));
        if (count < 0) break;
        if (count == 0) return text.substr(0, size);
        size += count;
    }
    const std::string reason = std::generic_category().message(errno);
    throw Mistake(fmt::format("{}: cannot read the scenario: {}", sys::printable(file), reason));
}

void check_size(std::string_view text, const std::string& name) {
    if (text.size() <= limits::file_bytes) return;
    throw Mistake(fmt::format("{}: larger than {} MiB, the limit for a scenario",
                              sys::printable(name), limits::file_bytes / limits::mebibyte));
}

std::string directory_of(const std::string& file) {
    std::error_code error;
    const fs::path folder = fs::absolute(file, error).parent_path();
    const fs::path resolved = fs::canonical(folder, error);
    return error ? folder.lexically_normal() : resolved;
}

Node parse_root(Problems& problems) {
    Node root = parse_yaml(problems.source(), 0, problems);
    if (root.is_map()) return root;
    if (const auto space = problems.source().find(no_break_space); space != std::string::npos) {
        problems.stop(false_space(space));
    }
    problems.stop({root.offset,
                   root.is_blank() ? "the scenario is empty" : "a scenario must be a mapping",
                   "the least that it needs is a line like 'run: [./app]'"});
}

// What all the runs of a file share. Not one braced initialiser: if parse_root threw inside it,
// g++ 12 would destroy the earlier members twice.
Scenario blank_scenario(const std::string& file, Problems& problems) {
    Scenario scenario;
    scenario.file = file;
    scenario.directory = directory_of(file);
    scenario.source = std::make_shared<const Node>(parse_root(problems));
    return scenario;
}

// The runs of one file.
class Loader {
public:
    Loader(const std::string& file, const Variables& environment, Problems& problems)
        : blank_(blank_scenario(file, problems)),
          environment_(environment),
          problems_(problems),
          reader_(problems),
          top_(*blank_.source, Level::scenario, problems),
          axes_(read_matrix(top_.find("matrix"), problems)),
          env_(read_env(top_.find("env"), problems)),
          ports_(read_ports(top_, problems)) {
        std::set<std::string_view> in_matrix;
        for (const Axis& axis : axes_) in_matrix.insert(axis.name);
        std::erase_if(env_, [&](const auto& entry) { return in_matrix.contains(entry.first); });
    }

    std::vector<Scenario> load() {
        // By then the rest of a large matrix would only repeat the mistakes, slowly.
        constexpr std::size_t enough = 20 * limits::mistakes;
        const std::size_t count = count_combinations(axes_);
        std::vector<Scenario> scenarios;
        for (std::size_t index = 0; index < count && problems_.count() < enough; ++index) {
            scenarios.push_back(load_combination(index));
            problems_.next_combination();
        }
        problems_.raise();
        for (Scenario& it : scenarios) it.as_read = std::make_shared<const Scenario>(it);
        return scenarios;
    }

private:
    Scenario load_combination(std::size_t index) {
        Scenario scenario = blank_;
        scenario.combination = index;
        scenario.ports = ports_;
        Scope scope(problems_.source(), scenario.directory, environment_, ports_);
        const auto chosen = combination(axes_, index);
        Definitions matrix;
        for (std::size_t i = 0; i < axes_.size(); ++i)
            matrix.emplace_back(axes_[i].name, chosen[i]);
        define_all(matrix, scope);
        define_all(env_, scope);
        scenario.matrix = evaluate_all(matrix, scope, reader_);
        scenario.env = evaluate_all(env_, scope, reader_);

        reader_.use(&scope);
        problems_.attempt([&] { scenario.name = name(scope); });
        read_scenario(top_, scenario, reader_);
        reader_.use(nullptr);
        return scenario;
    }

    std::string name(Scope& scope) {
        std::string text;
        std::set<std::string> used;
        if (const Node* given = top_.find("name")) {
            text = sys::trim(reader_.value(*given).shown);
            used = scope.names_in(*given);
        }
        if (text.empty()) text = fs::path(blank_.file).stem();
        std::string values;
        for (const Axis& axis : axes_) {
            if (used.contains(axis.name)) continue;
            values += fmt::format("{}{}={}", values.empty() ? "" : ", ", axis.name,
                                  scope.value_of(axis.name).shown);
        }
        return values.empty() ? text : fmt::format("{} [{}]", text, values);
    }

    const Scenario blank_;
    const Variables& environment_;
    Problems& problems_;
    Reader reader_;
    const Fields top_;
    const std::vector<Axis> axes_;
    Definitions env_;
    const std::vector<std::string> ports_;
};

}  // namespace

std::vector<Scenario> load_file(const std::string& file, const Variables& environment) {
    return load_text(read_capped(file), file, environment);
}

std::vector<Scenario> load_text(std::string_view text, const std::string& file,
                                const Variables& environment) {
    check_size(text, file);
    const std::string source = normalise_text(text);
    Problems problems(file, source);
    return Loader(file, environment, problems).load();
}

Fault parse_inject(std::string_view text) {
    check_size(text, "--inject");
    Problems problems("--inject", text);
    Reader reader(problems);
    auto fault = read_fault(inject_tree(problems), reader);
    problems.raise();
    return std::move(fault).value();
}

FaultPattern parse_fault_pattern(std::string_view option, std::string_view text) {
    const std::vector<std::string> keys{"inject",  "signal", "call",    "syscall", "path",
                                        "fd",      "kind",   "address", "local",   "process",
                                        "program", "thread", "stack"};
    check_size(text, std::string(option));
    Problems problems(std::string(option), text);
    const Node words = words_tree(problems);
    for (const Node& word : words.children) {
        if (sys::contains(keys, sys::lower(word.key))) continue;
        problems.add({word.key_offset, fmt::format("{} is not a selector", quote(word.key)),
                      suggest(word.key, keys, "write " + alternatives(keys))});
    }
    problems.raise();
    Reader reader(problems);
    const Fields fields(words, Level::fault, problems);
    Fault fault{Cancel{}};
    read_rows(fault_rows(), fault, fields, reader);
    const auto* cancel = std::get_if<Cancel>(&fault.effect);
    const bool has_signal = fields.find("signal") != nullptr;
    if (has_signal && cancel == nullptr)
        problems.add({fields.place("signal"), "'signal' goes only with inject=cancel"});
    problems.raise();
    return {fields.find("inject") != nullptr ? effect_name(fault.effect) : "",
            has_signal && cancel != nullptr ? cancel->signal : 0, fault.selector};
}

Duration parse_duration_option(std::string_view option, std::string_view text) {
    try {
        return parse_duration_or_forever({std::string(text), std::string(text)});
    } catch (const Problem& problem) {
        throw Mistake(
            sys::printable(fmt::format("{}: {}; {}", option, problem.message, problem.hint)));
    }
}

}  // namespace faultrun::scenario
