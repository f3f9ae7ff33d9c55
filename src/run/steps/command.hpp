// From a scenario's `run` and `env` to what exec takes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"
#include "sys/user.hpp"

namespace faultrun::run {

model::Variables inherited_environment();

/// For a shell that runs in `directory`: "NAME=value", with faultrun's folder on the PATH.
std::vector<std::string> shell_environment(const model::Scenario& scenario,
                                           const std::filesystem::path& directory);

struct Command {
    std::string executable;
    std::vector<std::string> argv;
    std::vector<std::string> environment;
    std::string program;  ///< The file that `run` names: `executable`, unless a shell starts it.
    std::optional<sys::User> user;
};

/// Throws if the program cannot be found.
Command command_of(const model::Scenario& scenario, const std::filesystem::path& directory);

/// A shell command with no operator, keyword or builtin, which needs no shell to wait for it.
struct SimpleCommand {
    std::size_t name_begin = 0;  ///< Where the program's name is, after any assignments.
    std::size_t name_end = 0;
    std::optional<std::string> name;               ///< Unless only a shell can expand it.
    std::optional<std::vector<std::string>> argv;  ///< Unless any of it needs a shell.
};
std::optional<SimpleCommand> as_simple_command(std::string_view text);

}  // namespace faultrun::run
