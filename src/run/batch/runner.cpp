#include "run/batch/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "run/batch/observation_codec.hpp"
#include "run/observers/disk_space_monitor.hpp"
#include "run/steps/one_run.hpp"
#include "scenario/read/limits.hpp"
#include "scenario/read/variables.hpp"
#include "scenario/write.hpp"
#include "sys/hash.hpp"

namespace faultrun::run {

namespace fs = std::filesystem;

namespace {

// The combinations of a matrix share a build, unless they differ in what it is given. A value that
// nothing names can only be meant for an environment, perhaps that of `make`.
std::string build_key(const Scenario& scenario) {
    std::string key = fmt::format("{}\n{}\n{}", scenario.file, scenario.workdir, scenario.build);
    for (const auto& file : scenario.files) key += '\n' + file.source;
    for (const auto& glob : scenario.excluded) key += "\nnot " + glob;
    for (const auto& link : scenario.links) key += "\nlink " + link.source;
    for (const auto& [name, value] : scenario.env) key += fmt::format("\n{}={}", name, value);
    for (const auto& variable : scenario.matrix) {
        const bool is_for_runs = std::ranges::any_of(
            std::array{"run", "faults", "services", "ready", "workload", "stop", "recover"},
            [&](const char* it) { return scenario::mentions(scenario, it, variable.first); });
        if (!is_for_runs || scenario::mentions(scenario.build, variable.first))
            key += fmt::format("\n{}={}", variable.first, variable.second);
    }
    return key;
}

std::string exclusive(const Scenario& scenario) {
    std::error_code ignored;
    return scenario.workdir.empty() ? "" : fs::weakly_canonical(scenario.workdir, ignored).native();
}

// Past the last fault if there is none.
std::size_t index_of_each(const Scenario& scenario) {
    const auto says_each = [](const Fault& it) { return it.timing.each; };
    return std::ranges::find_if(scenario.faults, says_each) - scenario.faults.begin();
}

Scenario with_nth(Scenario scenario, std::uint64_t nth) {
    Fault& fault = scenario.faults.at(index_of_each(scenario));
    fault.timing.each = false;
    fault.timing.nth = nth;
    fault.text = scenario::fault_text(fault);
    scenario.name += fmt::format(" [nth={}]", nth);
    return scenario;
}

}  // namespace

bool has_nth_each(const Scenario& scenario) {
    return index_of_each(scenario) < scenario.faults.size();
}

struct Runner::Run {
    const Scenario* scenario;
    std::size_t order;
    fs::path folder;
    std::vector<std::uint64_t> totals;
    std::function<void(const Result&)> done;
    Probe probe;
    bool is_trial = false;
    const Slot* slot = nullptr;
    StateShare states;
};

void Runner::share(Shared& shared, Then then, const std::function<void(Then)>& start) {
    if (shared.result) return then(*shared.result);
    shared.waiting.push_back(std::move(then));
    if (shared.waiting.size() > 1) return;
    start([&shared](const Observation& result) {
        shared.result = result;
        for (const Then& waiter : std::exchange(shared.waiting, {})) waiter(*shared.result);
    });
}

fs::path Runner::new_folder() {
    return scratch_.path() / std::to_string(++folders_);
}

// A `workdir` holds only its latest build, so a run that needs an earlier one has it made again.
Runner::Shared& Runner::build_for(const Scenario& scenario, std::size_t order) {
    const std::string key = build_key(scenario);
    if (scenario.workdir.empty()) return builds_[{key, 0}];
    auto& succession = builds_in_workdir_[exclusive(scenario)];
    auto after = succession.upper_bound(order);
    if (after == succession.begin() || std::prev(after)->second != key)
        after = std::next(succession.emplace(order, key).first);
    return builds_[{key, std::prev(after)->first}];
}

void Runner::with_build(const Scenario& scenario, std::size_t order,
                        const std::function<void(const Shared&)>& then) {
    if (scenario.build.empty()) return then({.result = Observation{}});
    Shared& shared = build_for(scenario, order);
    share(
        shared, [&shared, then](const Observation&) { then(shared); },
        [&](const Then& finish) {
            shared.folder = scenario.workdir.empty() ? new_folder() : fs::path(scenario.workdir);
            const auto work = [&scenario, &shared] {
                build(scenario, shared.folder);
                return "";
            };
            const auto done = [finish](const std::string&, const std::string& error) {
                finish({.error = error});
            };
            workers_.submit(order, {exclusive(scenario), work, done});
        });
}

std::string Runner::hash_of(const std::string& executable) {
    std::error_code missing;
    const auto [entry, is_new] =
        hashes_.try_emplace({executable, fs::last_write_time(executable, missing)});
    if (is_new) entry->second = sys::hash_file(executable).value_or("");
    return entry->second;
}

void Runner::submit(const Run& run, Mode mode, Then then) {
    const Scenario& scenario = *run.scenario;
    const std::uint64_t seed = options_.seed   ? *options_.seed
                               : scenario.seed ? *scenario.seed
                                               : std::random_device{}();
    RunSetting setting{.faults = {.seed = seed, .dry = mode != Mode::faults, .totals = run.totals},
                       .capture_folder = run.folder,
                       .counts_all_calls = mode == Mode::count_calls,
                       .keeps_directory = options_.keep && mode == Mode::faults,
                       .is_trial = run.is_trial,
                       .probe = run.probe,
                       .board = &board_[0],
                       .share = run.states};
    if (run.slot != nullptr) {
        setting.reused_directory = run.slot->directory.path();
        setting.restore_folder = run.slot->restore_folder;
    }
    const auto done = [this, &scenario, mode, seed, then = std::move(then)](
                          const std::string& bytes, const std::string& error) {
        Observation seen = error.empty() ? decode(bytes) : Observation{.error = error};
        seen.seed = seed;
        seen.lacked_space |= mentions_full_disk(seen.error);
        Launch& program = seen.program();
        const bool made_there =
            scenario.workdir.empty() && program.executable.starts_with(seen.directory + '/');
        if (mode == Mode::faults && !made_there)
            program.executable_hash = hash_of(program.executable);
        then(seen);
    };
    with_build(scenario, run.order, [=, this, &scenario, order = run.order](const Shared& built) {
        if (!built.result->error.empty()) return done("", built.result->error);
        const auto work = [&scenario, setting, folder = built.folder] {
            fs::create_directories(setting.capture_folder);
            return encode(run_once(scenario, folder, setting));
        };
        workers_.submit(order, {exclusive(scenario), work, done});
    });
}

void Runner::without_faults(const Scenario& scenario, std::size_t order, Mode mode, Then then) {
    const auto origin = origins_.find(&scenario);
    const Scenario* original = origin != origins_.end() ? origin->second.scenario : &scenario;
    share(dry_runs_[{original, mode}], std::move(then), [&](const Then& finish) {
        const fs::path folder = new_folder();
        submit({original, order, folder}, mode, [finish, folder](const Observation& seen) {
            sys::remove_tree(folder);
            finish(seen);
        });
    });
}

void Runner::conclude(const Run& run, const Observation& seen) {
    const Scenario& scenario = *run.scenario;
    const auto finish = [run](Observation observation, const Observation* baseline) {
        if (baseline != nullptr && baseline->lacked_space) {
            observation.error = "without faults: " + std::exchange(baseline, nullptr)->error;
        }
        judge::Judgement judgement = judge::judge(*run.scenario, observation, baseline);
        run.done(
            {*run.scenario, std::move(observation), baseline, std::move(judgement), run.folder});
        sys::remove_tree(run.folder);
    };
    if (!seen.error.empty() || scenario.faults.empty() || !scenario.baseline)
        return finish(seen, nullptr);

    const bool survived = judge::survived(scenario, seen);
    // The run saw only the families that its faults name, and the mistake may lie just there.
    const bool needs_all_calls =
        scenario.workdir.empty() && std::ranges::all_of(seen.faults, [](const auto& fault) {
            return fault.matched == 0 && fault.fired == 0;
        });
    // Under a `path` rule it saw the opens, and a second run would be far slower than the first.
    const bool saw_enough = survived && std::ranges::all_of(scenario.faults, [](const auto& fault) {
                                return !fault.selector.path.empty();
                            });
    if (needs_all_calls && !saw_enough && seen.program().ending == model::Ending::exited) {
        return without_faults(scenario, run.order, Mode::count_calls,
                              [=](const Observation& counted) {
                                  Observation informed = seen;
                                  if (counted.error.empty()) informed.calls = counted.calls;
                                  finish(std::move(informed), survived ? nullptr : &counted);
                              });
    }
    if (survived) return finish(seen, nullptr);
    without_faults(scenario, run.order, Mode::baseline,
                   [=](const Observation& baseline) { finish(seen, &baseline); });
}

void Runner::add(const Scenario& scenario, std::function<void(const Result&)> done,
                 StateShare states) {
    const auto origin = origins_.find(&scenario);
    const Run run{.scenario = &scenario,
                  .order = origin != origins_.end() ? origin->second.order : runs_++,
                  .folder = new_folder(),
                  .done = std::move(done),
                  .states = states};
    const auto start = [this](const Run& ready) {
        submit(ready, Mode::faults,
               [this, ready](const Observation& seen) { conclude(ready, seen); });
    };
    if (std::ranges::none_of(scenario.faults,
                             [](const auto& fault) { return fault.timing.last; })) {
        return start(run);
    }
    without_faults(scenario, run.order, Mode::baseline,
                   [this, run, start](const Observation& counted) {
                       if (!counted.error.empty()) return conclude(run, {.error = counted.error});
                       Run ready = run;
                       for (const model::FaultRecord& fault : counted.faults)
                           ready.totals.push_back(fault.matched);
                       start(ready);
                   });
}

void Runner::expand_each(const Scenario& scenario,
                         std::function<void(const std::vector<Scenario>&)> then,
                         std::function<void(const Result&)> failed) {
    const Run run{
        .scenario = &scenario, .order = runs_++, .folder = new_folder(), .done = std::move(failed)};
    const auto expand = [this, run, then = std::move(then)](const Observation& counted) {
        if (!counted.error.empty()) return conclude(run, {.error = counted.error});
        const std::size_t index = index_of_each(*run.scenario);
        const std::uint64_t calls =
            index < counted.faults.size() ? counted.faults[index].matched : 0;
        if (calls > scenario::limits::runs) {
            return conclude(run,
                            {.error = fmt::format(
                                 "'nth: each' would make {} runs, and the limit is {}: narrow the "
                                 "fault's selectors, or give the program less work",
                                 calls, scenario::limits::runs)});
        }
        // If no call matched, the one run shows why, as any whose fault does not fire.
        std::vector<Scenario>& numbered = expanded_.emplace_back();
        for (std::uint64_t nth = 1; nth <= std::max<std::uint64_t>(calls, 1); ++nth)
            numbered.push_back(with_nth(*run.scenario, nth));
        for (const Scenario& it : numbered) origins_[&it] = {run.scenario, run.order};
        then(numbered);
    };
    without_faults(scenario, run.order, Mode::baseline, expand);
}

// Only first tries share directories, so whatever is reported has also been seen in a fresh one. A
// `teardown` may be there to undo a mount, and a change of owner would make every file seem
// changed.
Runner::Slot* Runner::take_slot(const Scenario& scenario, const Probe& probe) {
    const bool has_user =
        !scenario.user.empty() ||
        std::ranges::any_of(scenario.services, [](const Service& it) { return !it.user.empty(); });
    if (!probe.needs_fault || scenario.files.empty() || !scenario.workdir.empty() ||
        !scenario.teardown.empty() || has_user)
        return nullptr;
    auto slot = std::ranges::find(slots_, false, &Slot::is_taken);
    if (slot == slots_.end()) {
        slot = slots_.emplace(slot);
        slot->restore_folder = new_folder();
    }
    slot->is_taken = true;
    return &*slot;
}

void Runner::add_probed(const Scenario& scenario, Probe probe,
                        std::function<void(const Observation&, const fs::path&)> done) {
    const fs::path folder = new_folder();
    Slot* slot = take_slot(scenario, probe);
    submit({.scenario = &scenario,
            .order = runs_++,
            .folder = folder,
            .probe = probe,
            .is_trial = true,
            .slot = slot},
           Mode::faults, [folder, slot, done = std::move(done)](const Observation& seen) {
               if (slot != nullptr) slot->is_taken = false;
               done(seen, folder);
           });
}

void Runner::add_census(const Scenario& scenario, std::function<void(const Observation&)> done) {
    without_faults(scenario, runs_++, Mode::count_calls, std::move(done));
}

}  // namespace faultrun::run
