#include "cli/github.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <system_error>

#include "report/formats/github.hpp"
#include "report/formats/terminal.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

void tell_github(const report::Json& summary, Console& console) {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value != nullptr ? value : "");
    };
    if (variable("GITHUB_ACTIONS") != "true") return;
    console.print(report::github_annotations(summary, variable("GITHUB_WORKSPACE")));
    const std::string file = variable("GITHUB_STEP_SUMMARY");
    try {
        if (!file.empty()) report::append_step_summary(summary, file);
    } catch (const std::system_error& error) {
        console.print(fmt::format("warning: no step summary: {}\n",
                                  report::inert(sys::printable(error.what()))));
    }
}

}  // namespace faultrun::cli
