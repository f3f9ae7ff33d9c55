#include "run/power/power_steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "run/power/state_search.hpp"
#include "sys/files.hpp"
#include "sys/glob.hpp"

namespace faultrun::run {

namespace {

bool changes_the_disk(const power::Record& record) {
    return std::ranges::any_of(record.changes(), [&](const power::Change& change) {
        return !change.is_sync() && !change.is_foreign && record.node(change.node).on_disk;
    });
}

// Notes in the fault's record whether the cut can show anything.
bool is_cut(RunState& run, const Fault& fault, const power::Record* record) {
    FaultRecord& result = run.seen.faults.at(&fault - run.scenario.faults.data());
    const bool is_timed = names_a_moment(fault.selector, fault.timing);
    if (!is_timed) result.fired = 1;
    if (result.fired == 0 || record == nullptr) return false;
    const bool has_disk = std::ranges::any_of(record->catalogue.nodes, &power::Node::on_disk);
    result.untouched = is_timed ? !has_disk : !changes_the_disk(*record);
    if (result.untouched) run.seen.files = record->catalogue.paths;
    return !result.untouched;
}

}  // namespace

bool records_disk(const Scenario& scenario, const RunSetting& setting) {
    return !setting.faults.dry && setting.faults.phase == Phase::run &&
           std::ranges::any_of(scenario.faults, loses_data, &Fault::effect);
}

std::filesystem::path record_folder(const RunSetting& setting) {
    return setting.capture_folder / "disk-record";
}

void check_disk_paths(RunState& run) {
    const std::filesystem::path& top = run.shell.directory;
    for (const Fault& fault : run.scenario.faults) {
        if (!loses_data(fault.effect)) continue;
        std::filesystem::path literal = top;
        for (const std::filesystem::path& part : std::filesystem::path(fault.selector.path)) {
            if (sys::has_wildcard(part.native())) break;
            literal /= part;
        }
        const std::filesystem::path real = std::filesystem::weakly_canonical(literal);
        if (real == top || sys::is_beneath(real, top)) continue;
        throw std::runtime_error(fmt::format(
            "{} cannot have the path {}: it leads out of the run directory, and faultrun rolls "
            "back only its own files. Copy it in with 'files'",
            effect_name(fault.effect), fault.selector.path));
    }
}

void drop_unwritten_data(RunState& run) {
    if (!records_disk(run.scenario, run.setting) || find_power_loss(run.scenario) != nullptr)
        return;
    if (run.program && run.program->has_ended()) await_end(run);
    if (run.program) {
        run.seen.notes.emplace_back(
            "the checks ran while the server was up, so they found what the failed sync had "
            "dropped: add 'recover' to see the disk without it");
        return;
    }
    if (!run.seen.is_recorded) return;
    const auto catalogue = power::Catalogue::load(record_folder(run.setting));
    const power::Record record(catalogue, record_folder(run.setting));
    const power::History history(record, DiskModel::journal);
    power::StateBuilder(history, run.shell.directory, false, spared_paths(run, record))
        .build(power::layout_of(history, {.moment = record.size()}));
}

void try_states(RunState& run, const std::vector<Step>& steps) {
    const Fault& fault = *find_power_loss(run.scenario);
    if (run.seen.is_recorded) {
        const auto catalogue = power::Catalogue::load(record_folder(run.setting));
        const power::Record record(catalogue, record_folder(run.setting));
        if (is_cut(run, fault, &record)) return search_states(run, fault, record, steps);
    } else {
        is_cut(run, fault, nullptr);
    }
    for (const Step step : steps) step(run);
}

}  // namespace faultrun::run
