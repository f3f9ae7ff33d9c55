// The builds of Node that tests run.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/faultrun.hpp"
#include "support/skip.hpp"
#include "sys/text.hpp"

namespace faultrun::test {

struct Node {
    std::string path;
    int version = 0;
};

/// The one on the PATH, those that scripts/test installs, and those in FAULTRUN_TEST_NODES.
inline std::vector<Node> supported_nodes() {
    std::vector<std::string> paths{"node", TOOLS "node20/bin/node", TOOLS "node22/bin/node",
                                   TOOLS "node24/bin/node"};
    if (const char* more = std::getenv("FAULTRUN_TEST_NODES")) {
        for (const auto path : sys::split(more, ':')) paths.emplace_back(path);
    }
    std::vector<Node> nodes;
    for (const std::string& path : paths) {
        const Ran ran = Workspace().shell(sys::shell_quote(path) + " --version");
        if (ran.status != 0) {
            skip(path + " is not installed");
        } else if (const int version = std::stoi(ran.out.substr(1));
                   version >= 18 && version <= 24) {
            nodes.push_back({path, version});
        }
    }
    return nodes;
}

}  // namespace faultrun::test
