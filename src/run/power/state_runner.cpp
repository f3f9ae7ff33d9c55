#include "run/power/state_runner.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "power/record/real_files.hpp"
#include "sys/files.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t saved_path_limit = 1000;
constexpr std::uint64_t saved_byte_limit = 64 << 20;

void add_open_files(pid_t pid, const std::string& top, std::vector<std::string>& paths) {
    for (const pid_t child : trace::proc::children(pid)) {
        for (const int fd : trace::proc::open_descriptors(child)) {
            const std::string path = sys::read_link(trace::proc::fd_path(child, fd)).value_or("");
            if (sys::is_beneath(path, top)) paths.push_back(path.substr(top.size() + 1));
        }
        add_open_files(child, top, paths);
    }
}

}  // namespace

std::vector<std::string> spared_paths(const RunState& run, const power::Record& record) {
    if (!run.setting.has_helpers) return {};
    std::vector<std::string> paths = record.catalogue.foreign;
    add_open_files(::getpid(), run.shell.directory, paths);
    std::set<power::Index> changed;
    for (const power::Change& change : record.changes()) {
        if (!change.is_foreign && !change.is_sync()) changed.insert({change.path, change.to_path});
    }
    changed.erase(power::none);
    std::erase_if(paths, [&](const std::string& path) {
        return std::ranges::any_of(changed, [&](power::Index it) {
            return power::is_at_or_beneath(record.catalogue.paths[it], path);
        });
    });
    return paths;
}

StateRunner::StateRunner(RunState& run, const StateSetting& setting, bool is_empty)
    : run_(run),
      setting_(setting),
      record_(setting.history.record),
      builder_(setting.history, run.shell.directory, is_empty, spared_paths(run, record_)) {
    if (setting.guards_older_data && older_data_.emplace(setting.history).empty())
        older_data_.reset();
}

void StateRunner::begin(power::Index moment) {
    run_.seen = setting_.recorded;
    run_.phase = Phase::run;
    run_.seen.power_cut =
        PowerCut{.is_before_end = setting_.ends_at_cut || moment < record_.size()};
    const std::uint64_t size = record_.printed_at(moment);
    if (setting_.output.empty() || std::exchange(input_size_, size) == size) return;
    run_.checks_input = run_.setting.capture_folder / "printed-before-cut";
    const sys::Fd input = sys::open_file(run_.checks_input, O_WRONLY | O_CREAT | O_TRUNC);
    power::read_range(sys::open_file(setting_.output, O_RDONLY).get(), 0, size,
                      [&](auto piece) { sys::write_all(input.get(), piece, "the checks' input"); });
}

Observation StateRunner::run_steps() {
    for (const Step step : setting_.steps) {
        step(run_);
        run_.watch();
    }
    if (!run_.seen.error.empty()) throw std::runtime_error(run_.seen.error);
    return run_.seen;
}

// The first time that a file is destroyed, the program is run again on that state.
std::optional<DestroyedFile> StateRunner::destroyed_in(const power::Layout& layout) {
    while (auto file = older_data_->destroyed_in(layout)) {
        if (run_.scenario.is_server() || not_made_again_.contains(file->path)) return file;
        const Observation before = run_.seen;
        builder_.build(layout);
        start_recovery(run_);
        await_end(run_);
        run_.seen = before;
        if (older_data_->is_made_again(run_.shell.directory, *file)) {
            older_data_->exempt(*file);
        } else {
            not_made_again_.insert(file->path);
        }
    }
    return std::nullopt;
}

Observation StateRunner::run(const power::DiskState& state) {
    begin(state.moment);
    const Scenario& scenario = run_.scenario;
    const bool is_looked_at = scenario.recover || !scenario.expect.invariant.empty() ||
                              (!scenario.expect.check.empty() && !run_.seen.is_cut_short());
    if (!is_looked_at && !older_data_) return run_.seen;
    power::Layout layout = power::layout_of(setting_.history, state);
    if (auto destroyed = older_data_ ? destroyed_in(layout) : std::nullopt) {
        run_.seen.power_cut->worst = FailedState{.destroyed = std::move(destroyed)};
        return run_.seen;
    }
    if (!is_looked_at) return run_.seen;
    builder_.build(std::move(layout));
    return run_steps();
}

Observation StateRunner::run_emptied() {
    begin(record_.size());
    build({.moment = record_.size()});
    // The checks' own scripts and programs may be on the disk too.
    const auto is_tool = [&](const std::string& path, const power::Placed& placed) {
        const auto holds = [&](const CarriedFile& it) {
            return power::is_at_or_beneath(path, it.destination);
        };
        return (placed.attributes.mode & S_IXUSR) != 0 ||
               std::ranges::any_of(run_.scenario.files, holds);
    };
    const bool is_whole = record_.node(power::root_node).on_disk;
    builder_.remove_files([&](const std::string& path, const power::Placed& placed, bool varies) {
        return record_.node(placed.node).on_disk && (varies || !is_whole || !is_tool(path, placed));
    });
    return run_steps();
}

void StateRunner::build(const power::DiskState& state) {
    builder_.build(power::layout_of(setting_.history, state));
}

void StateRunner::save(const power::DiskState& state, const std::vector<DamagedFile>& first,
                       const std::filesystem::path& folder) {
    build(state);
    std::filesystem::create_directories(folder);
    std::size_t paths = 0;
    std::uint64_t bytes = 0;
    for (const bool takes_first : {true, false}) {
        builder_.each_path([&](const std::string& path, const power::Placed& placed, bool) {
            const bool is_first = std::ranges::count(first, path, &DamagedFile::path) > 0;
            const std::uint32_t mode = placed.attributes.mode;
            if (is_first != takes_first || !record_.node(placed.node).on_disk ||
                paths == saved_path_limit || bytes + placed.contents.size > saved_byte_limit)
                return;
            ++paths;
            bytes += placed.contents.size;
            std::filesystem::create_directories(folder /
                                                (S_ISDIR(mode) ? path : power::parent_of(path)));
            if (!S_ISREG(mode)) return;
            const sys::Fd file = sys::open_file(folder / path, O_WRONLY | O_CREAT | O_EXCL,
                                                (mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
            for (const power::Extent& extent : placed.contents.extents)
                record_.data().write_to(file.get(), extent);
            std::filesystem::resize_file(folder / path, placed.contents.size);
        });
    }
}

}  // namespace faultrun::run
