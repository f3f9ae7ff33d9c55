// What the tests of explore and reproduce share.
#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "support/catch.hpp"
#include "support/faultrun.hpp"

namespace faultrun::test {

using Names = std::set<std::string>;

/// The budget is no part of these tests, however busy the machine.
inline Ran run_explore(const Workspace& here, const std::string& words) {
    return here.shell("faultrun explore --json --budget 20m " + words);
}

inline Names values(const Json& list, const char* key) {
    Names all;
    for (const Json& item : list) all.insert(item.at(key).get<std::string>());
    return all;
}

inline Names faults_tried(const Ran& ran) {
    return values(ran.summary()["explore"]["grid"], "fault");
}

inline std::string replay_of(const Workspace& here, const Json& run) {
    return here.read(run.at("report").get<std::string>() + "/replay.yaml");
}

inline void check_replays(const Workspace& here, const Ran& ran) {
    const Json summary = ran.summary();
    REQUIRE_FALSE(summary["runs"].empty());
    for (const Json& run : summary["runs"]) {
        const Ran replay =
            here.shell("faultrun replay --out again " + run["report"].get<std::string>());
        INFO(replay.out);
        CHECK(replay.status == 0);
    }
}

}  // namespace faultrun::test
