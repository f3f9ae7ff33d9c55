#include "scenario/read/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/read/fault.hpp"
#include "scenario/read/files.hpp"
#include "scenario/read/impossible.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

void read_run(const Fields& top, Scenario& scenario, Reader& reader) {
    Problems& problems = reader.problems();
    const std::string hint = "name the program, as in 'run: [./app, --flag]'";
    const Node* run = top.find("run");
    if (run == nullptr) {
        if (!top.mentions("run")) problems.add({top.node().offset, "'run' is missing", hint});
        return;
    }
    const std::size_t before = problems.count();
    bool empty = false;
    if (run->is_list()) {
        Argv argv;
        for (const Node& word : run->children) {
            problems.attempt([&] { argv.push_back(reader.value(word).text); });
        }
        empty = argv.empty() || argv[0].empty();
        scenario.run = std::move(argv);
    } else {
        ShellCommand command{reader.shell(top, "run")};
        empty = sys::trim(command.text).empty();
        scenario.run = std::move(command);
    }
    if (empty && problems.count() == before) problems.add({run->offset, "'run' is empty", hint});
}

void read_files(const Fields& top, Scenario& scenario, Reader& reader, FileCache& cache) {
    std::map<std::string, std::string> source_of;
    reader.each(top, "files", [&](const Value& entry) {
        auto found = cache.find(entry.text);
        if (found == cache.end()) {
            found = cache.emplace(entry.text, find_files(entry, scenario.directory)).first;
        }
        for (const CarriedFile& file : found->second) {
            reader.spend(sizeof file + file.source.size() + file.destination.size(), entry.offset);
            const auto [taken, fresh] = source_of.emplace(file.destination, file.source);
            if (fresh) scenario.files.push_back(file);
            if (taken->second == file.source) continue;
            entry.reject(fmt::format("brings a second {} into the run", quote(file.destination)),
                         "a file from outside the scenario's folder keeps only its base name");
        }
    });
    reader.read(top, "workdir", scenario.workdir,
                [&](const Value& value) { return find_workdir(value, scenario.directory); });
    const Node* files = top.find("files");
    if (files != nullptr && !items(*files).empty() && top.find("workdir") != nullptr) {
        reader.problems().add({std::max(top.place("files"), top.place("workdir")),
                               "'files' and 'workdir' cannot be used together",
                               "'files' fills a fresh folder, and 'workdir' uses an existing one"});
    }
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

Outcome parse_outcome(const Value& value) {
    return static_cast<Outcome>(parse_choice(value, "outcome", outcome_names));
}

Expectation read_expectation(const Node* node, Reader& reader) {
    Expectation expect;
    if (node == nullptr) return expect;
    if (!node->is_map()) {
        reader.problems().add({node->offset, "'expect' must be a mapping",
                               "write it like {outcome: survived}, with no '-' before its keys"});
        return expect;
    }
    const Fields fields(*node, Level::expect, reader.problems());
    const auto regex = [&](const Value& value) { return reader.regex(value); };
    reader.read_list(fields, "outcome", expect.outcomes, parse_outcome);
    reader.read_list(fields, "exit", expect.exits, parse_exit);
    reader.read_list(fields, "stdout", expect.stdout_patterns, regex);
    reader.read_list(fields, "stderr", expect.stderr_patterns, regex);
    expect.check = reader.shell(fields, "check");
    expect.invariant = reader.shell(fields, "invariant");
    reader.read(fields, "grace", expect.grace, parse_duration);
    return expect;
}

void read_faults(const Node* faults, Scenario& scenario, Reader& reader) {
    if (faults == nullptr) return;
    for (const Node* node : items(*faults)) {
        if (auto fault = read_fault(*node, reader)) {
            fault->source = {scenario.source, node};
            scenario.faults.push_back(std::move(*fault));
        }
    }
}

}  // namespace

void read_settings(const Fields& top, Scenario& scenario, Reader& reader, FileCache& cache) {
    reader.read(top, "description", scenario.description,
                [](const Value& value) { return std::string(sys::trim(value.shown)); });
    read_run(top, scenario, reader);
    read_files(top, scenario, reader, cache);
    scenario.build = reader.shell(top, "build");
    scenario.setup = reader.shell(top, "setup");
    scenario.teardown = reader.shell(top, "teardown");
    reader.read(top, "stdin", scenario.stdin_file, parse_text);
    reader.read(top, "stdout", scenario.stdout_file, parse_output_file);
    reader.read(top, "stderr", scenario.stderr_file, parse_output_file);
    // A timeout with a mistake must not make the faults look late.
    if (top.find("timeout") != nullptr) scenario.timeout = forever;
    reader.read(top, "timeout", scenario.timeout, parse_timeout);
    reader.read(top, "seed", scenario.seed, parse_integer);
    reader.read_list(top, "success", scenario.success, parse_status);
    reader.read(top, "baseline", scenario.baseline, parse_boolean);
    read_faults(top.find("faults"), scenario, reader);
    scenario.expect = read_expectation(top.find("expect"), reader);
    check_possible(scenario, reader.problems());
}

}  // namespace faultrun::scenario
