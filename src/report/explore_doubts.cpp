#include "report/explore_doubts.hpp"

#include <fmt/core.h>

#include <map>

#include "report/formats/digest.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

std::vector<std::string> explore_doubts(const Json& summary) {
    const Json::json_pointer explore("/explore");
    if (!summary.contains(explore / "grid")) return {};
    struct Counts {
        std::size_t planned = 0;
        std::size_t tried = 0;
        std::size_t unsettled = 0;
    };
    std::map<std::string, Counts> programs;
    for (const Json& cell : summary.at(explore / "grid")) {
        if (!field(cell, "report").empty()) return {};
        Counts& counts = programs[field(cell, "program")];
        const std::string outcome = field(cell, "outcome");
        ++counts.planned;
        if (outcome != "untested" && outcome != "not-reached" && outcome != "error") ++counts.tried;
        if (outcome == "unconfirmed" || !field(cell, "suspected").empty()) ++counts.unsettled;
    }
    if (summary.contains(explore / "inconclusive")) return summary.at(explore / "inconclusive");

    std::vector<std::string> doubts;
    for (const auto& [program, counts] : programs) {
        if (counts.tried == 0) {
            doubts.push_back(fmt::format("{}: explore had {} to try, and tried none", program,
                                         sys::counted(counts.planned, "fault")));
        } else if (counts.unsettled > 0) {
            doubts.push_back(
                fmt::format("{}: explore saw {} that it could neither confirm nor dismiss", program,
                            sys::counted(counts.unsettled, "failure")));
        }
    }
    return doubts;
}

}  // namespace faultrun::report
