// The commands. Each is defined in a file of its own, in commands/.
#pragma once

#include <array>
#include <string_view>

#include "cli/arguments.hpp"

namespace faultrun::cli {

/// What a command takes besides options. `program` is scenarios, or a command after `--`.
enum class Operands : std::uint8_t {
    none,
    scenarios,
    program,
    log,
    report,
    parts,
    command,
    new_scenario
};

std::string_view synopsis(Operands operands);

struct Command {
    std::string_view name;
    Operands operands;
    int (*run)(const Arguments&);  ///< It returns faultrun's exit status.
    std::string_view summary;
    std::string_view examples;  ///< The first one is shown in `faultrun --help` too.
    std::string_view statuses;
};

extern const Command run_command, inject_command, explore_command, reproduce_command,
    shrink_command, calls_command, replay_command, validate_command, merge_command, doctor_command,
    schema_command, init_command;

/// Those that are chosen by name. `run` is the default, and --inject chooses `inject`.
inline constexpr std::array subcommands{
    &init_command,   &explore_command,  &reproduce_command, &shrink_command, &calls_command,
    &replay_command, &validate_command, &merge_command,     &doctor_command, &schema_command};

int print_schema();

}  // namespace faultrun::cli
