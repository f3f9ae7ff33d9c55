// A first scenario for a command, and its text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explore/init/project.hpp"
#include "model/scenario.hpp"

namespace faultrun::explore {

struct Draft {
    std::string file;  ///< Its name in the project's folder.
    std::string name;
    /// These two are as a scenario writes them, with ${NAME} for variables.
    Argv run;
    std::string search_path;
    std::string stdin_file;
    Inputs inputs;
    bool has_port = false;  ///< It has `ports: [PORT]`.
    Readiness ready;
    std::string workload;
    std::vector<int> success;
    Duration timeout{};
    std::vector<std::string> faults;  ///< As `--inject` takes them. Each gets a run of its own.
};

/// The command as it would run in a copy of `folder`, the current one.
Draft draft_for(const Argv& command, const std::filesystem::path& folder,
                const Variables& environment);

/// Makes it a draft for a program that listens on `address`. If the command or the environment
/// names the port, each run gets a free one instead.
void add_listener(Draft& draft, const std::string& address, const Variables& environment);

/// Workloads for such a program, from one that makes a request to one that does nothing.
std::vector<std::string> workloads_for(const Draft& draft, const std::string& address);

/// YAML, with comments for a new user.
std::string draft_text(const Draft& draft);

}  // namespace faultrun::explore
