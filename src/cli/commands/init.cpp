#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "explore/init/init.hpp"
#include "report/secrets.hpp"
#include "run/steps/command.hpp"
#include "scenario/load.hpp"
#include "story/draft.hpp"
#include "sys/fd.hpp"

namespace faultrun::cli {

namespace {

std::string new_scenario_file(const Arguments& arguments) {
    const std::filesystem::path file =
        std::filesystem::path(arguments.paths.empty() ? "faultrun.yaml" : arguments.paths.front())
            .lexically_normal();
    if (file.has_parent_path() || !file.has_filename()) {
        throw UsageError(fmt::format(
            "init writes into the current folder, where the scenario's files are, and not to {}",
            file.native()));
    }
    if (std::error_code error;
        std::filesystem::exists(std::filesystem::symlink_status(file, error))) {
        throw UsageError(
            fmt::format("{} is there already, and stays: give another name, as in: faultrun init "
                        "other.yaml -- ...",
                        file.native()));
    }
    return file;
}

// The file may have appeared during the run.
void write_new_file(const std::string& file, std::string_view text) {
    const sys::Fd fd = sys::open_file(file, O_WRONLY | O_CREAT | O_EXCL);
    try {
        sys::write_all(fd.get(), text, file);
    } catch (const std::system_error&) {
        ::unlink(file.c_str());
        throw;
    }
}

int write_scenario(const Arguments& arguments) {
    const std::filesystem::path folder = std::filesystem::current_path();
    const Variables environment = run::inherited_environment();
    // The caller's shell has filled in its secrets, and the scenario is to be committed.
    const report::Secrets secrets(Scenario{.run = arguments.program}, environment);
    explore::Draft draft = explore::draft_for(arguments.program, folder, environment);
    for (std::string& word : draft.run) word = secrets.hidden(word);
    draft.file = new_scenario_file(arguments);
    draft.timeout = scenario::parse_duration_option(
        "--timeout", arguments.timeout.empty() ? "5m" : arguments.timeout);

    const sys::Interrupts interrupts(sys::Interrupts::terminal);
    Console console(STDOUT_FILENO);
    console.say(story::draft::watching_text(draft.name));
    explore::TrialQueue queue({}, interrupts, [](const explore::Progress&) {});
    auto [drafted, failed] = explore::watch(queue, draft, folder);
    if (failed) {
        if (!failed->seen.error.empty()) throw std::runtime_error(failed->seen.error);
        Console(STDERR_FILENO)
            .say(story::draft::failed_text(*failed,
                                           failed->printed(Stream::out) + failed->errors()));
        return exit_status(judge::Verdict::inconclusive);
    }
    for (std::string& fault : drafted.faults) fault = secrets.hidden(fault);
    write_new_file(drafted.file, explore::draft_text(drafted));
    console.say(story::draft::written_text(drafted.file, drafted.faults.size()));
    return 0;
}

}  // namespace

constexpr Command init_command{
    "init",
    Operands::new_scenario,
    write_scenario,
    "Watches one run of a command, and writes a scenario with its files and three faults.",
    R"(
  faultrun init -- python3 train.py           write faultrun.yaml for a command
  faultrun init shop.yaml -- ./shop -p 8000   the same for a server, under another name)",
    "0 written, 2 bad usage or the file exists, 3 the command fails, 4 it cannot run."};

}  // namespace faultrun::cli
