// A scenario's shell commands: build, setup, the checks and teardown. They are not traced.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "run/batch/forked.hpp"
#include "run/steps/command.hpp"
#include "sys/time.hpp"
#include "sys/wait_status.hpp"

namespace faultrun::run {

struct ShellSetting {
    std::filesystem::path directory;
    std::vector<std::string> environment;
    std::optional<sys::User> user;
    std::string input = "/dev/null";
    Duration limit = std::chrono::minutes(10);
    /// How long it may go on once faultrun is asked to end. With none, sys::Interrupted is thrown.
    Duration limit_when_interrupted{};

    Command command(const std::string& text) const {
        return {"/bin/sh", {"/bin/sh", "-c", text}, environment, "/bin/sh", user};
    }
};

/// Runs a command to its end. Whatever it leaves running, daemons too, lives as long as this does.
class ShellStep {
public:
    ShellStep(const std::string& command, const ShellSetting& setting);

    bool succeeded() const { return !report_.timed_out && report_.exit == sys::Exit{}; }
    bool timed_out() const { return report_.timed_out; }
    bool left_processes() const { return report_.left_processes; }
    /// The last line of its output that is not blank.
    std::string last_line() const;
    /// "`name` failed: exit 2", and both ends of its output.
    std::string failure(const std::string& name) const;

private:
    struct Report {
        sys::Exit exit;
        bool timed_out = false;
        bool left_processes = false;
    };
    static void keep(const std::string& command, const ShellSetting& setting, int excerpt,
                     int reports);

    Report report_;
    std::string output_;
    std::optional<Forked> keeper_;
};

}  // namespace faultrun::run
