#include "run/one_run.hpp"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/mman.h>

#include "run/command.hpp"
#include "run/observation_codec.hpp"
#include "run/outputs.hpp"
#include "run/shell_step.hpp"
#include "run/streams.hpp"
#include "sys/files.hpp"
#include "sys/hash.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;
using scenario::Scenario;
using scenario::Stream;

constexpr Duration teardown_when_interrupted = std::chrono::seconds(10);

void copy_files(const Scenario& scenario, const fs::path& directory) {
    for (const auto& file : scenario.files)
        sys::copy_tree(file.source, directory / file.destination);
}

std::vector<std::string> missing_in(const fs::path& file,
                                    const std::vector<std::string>& patterns) {
    if (patterns.empty()) return {};
    const std::size_t size = fs::file_size(file);
    void* memory = size == 0 ? nullptr
                             : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE,
                                      sys::open_file(file, O_RDONLY).get(), 0);
    if (memory == MAP_FAILED) sys::throw_errno("cannot read " + file.native());
    const re2::StringPiece text(size == 0 ? "" : static_cast<const char*>(memory), size);
    std::vector<std::string> missing = patterns;
    std::erase_if(missing, [&](const std::string& pattern) {
        return re2::RE2::PartialMatch(text, re2::RE2("(?m)" + pattern, re2::RE2::Quiet));
    });
    if (size > 0) ::munmap(memory, size);
    return missing;
}

std::optional<judge::CheckResult> run_check(const std::string& name, const std::string& command,
                                            const ShellSetting& shell) {
    if (command.empty()) return std::nullopt;
    const ShellStep step(command, shell);
    if (step.timed_out()) throw std::runtime_error(step.failure(name));
    return judge::CheckResult{step.succeeded(), step.last_line()};
}

judge::Observation observe(const Scenario& scenario, const RunSetting& setting,
                           ShellSetting shell) {
    std::optional<OutputMeter> meter;
    if (setting.probe.outputs) meter.emplace(setting.faults.directory);
    // The tracer waits for any child, so it must have none but the program.
    Forked tracer([&] { return encode(trace_program(scenario, setting)); });
    judge::Observation seen = decode(tracer.wait());
    if (!seen.error.empty()) return seen;

    const scenario::Expectation& expect = scenario.expect;
    const fs::path output = captured(setting.capture_folder, Stream::out);
    if (meter) {
        std::vector<Output> outputs = meter->changed();
        if (scenario.stdout_file.empty()) outputs.push_back(measure(output, ""));
        save_outputs(setting.capture_folder, outputs);
    }
    seen.missing_in_stdout = missing_in(output, expect.stdout_patterns);
    seen.missing_in_stderr =
        missing_in(captured(setting.capture_folder, Stream::err), expect.stderr_patterns);
    shell.input = output;
    // The invariant goes first, so that it sees what the program left and not what the check did.
    seen.invariant = run_check("the invariant", expect.invariant, shell);
    seen.check = run_check("the check", expect.check, shell);
    return seen;
}

}  // namespace

void build(const Scenario& scenario, const fs::path& directory, const fs::path& scratch) {
    fs::create_directories(directory);
    copy_files(scenario, directory);
    const ShellStep step(scenario.build,
                         {directory, shell_environment(scenario, directory), scratch});
    if (!step.succeeded()) throw std::runtime_error(step.failure("build"));
}

judge::Observation run_once(const Scenario& scenario, const fs::path& built, RunSetting setting,
                            bool keep) {
    std::optional<sys::TempFolder> fresh;
    if (scenario.workdir.empty()) {
        fresh.emplace();
        // A server that drops its privileges must still reach its files.
        fs::permissions(fresh->path(), fs::perms::group_exec | fs::perms::others_exec,
                        fs::perm_options::add);
        if (keep) fresh->keep();
        built.empty() ? copy_files(scenario, fresh->path()) : sys::copy_tree(built, fresh->path());
    }
    const fs::path directory = fresh ? fresh->path() : fs::canonical(scenario.workdir);
    setting.faults.directory = directory;
    ShellSetting shell{directory, shell_environment(scenario, directory), setting.capture_folder};

    judge::Observation seen;
    std::optional<ShellStep> setup;
    try {
        if (!scenario.setup.empty()) {
            setup.emplace(scenario.setup, shell);
            if (!setup->succeeded()) throw std::runtime_error(setup->failure("setup"));
            setting.outsiders = setup->left_processes();
        }
        seen = observe(scenario, setting, shell);
    } catch (const sys::Interrupted& interruption) {
        seen.error = interruption.what();
        shell.limit = teardown_when_interrupted;
    } catch (const std::exception& failure) {
        seen.error = failure.what();
    }
    if (!scenario.teardown.empty()) {
        const ShellStep teardown(scenario.teardown, shell);
        if (!teardown.succeeded()) seen.notes.push_back(teardown.failure("teardown"));
    }
    seen.directory = directory;
    seen.kept = fresh && keep;
    const bool made_here = fresh && seen.executable.starts_with(directory.native() + '/');
    if (!made_here && !setting.faults.dry) {
        seen.executable_hash = sys::hash_file(seen.executable).value_or("");
    }
    return seen;
}

}  // namespace faultrun::run
