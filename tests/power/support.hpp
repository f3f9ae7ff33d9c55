// Runs a Python program under a power cut, and collects what the invariant sees in each state.
#pragma once

#include <set>
#include <string>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "sys/text.hpp"

namespace faultrun::test {

using States = std::set<std::string>;

/// The disk is the folder d, which starts with the file f that holds "old".
struct CutProgram {
    std::string python;
    std::string look = "cat d/f";
    Json fault = {{"after", "exit"}};  ///< Keys beside `inject` and `path`.
    std::string setup = "true";
    std::string options;
};

struct CutResult {
    Json run;
    States states;
};

inline CutResult cut(const CutProgram& program, const Workspace& here = {}) {
    Json fault = program.fault.is_null() ? Json::object() : program.fault;
    fault.emplace("inject", "power-loss");
    fault.emplace("path", "d");
    here.write("p.py",
               "import ctypes, fcntl, mmap, os, socket, threading\nfrom os import *\n"
               "libc = ctypes.CDLL(None)\n" +
                   program.python + '\n');
    here.write("states", "");
    const Json scenario{
        {"run", PYTHON " p.py"},
        {"files", {"p.py"}},
        {"setup", "mkdir d && printf old > d/f && " + program.setup},
        {"baseline", false},
        {"faults", Json::array({fault})},
        {"expect",
         {{"invariant", "echo \"[$({ " + program.look +
                            "; } 2>/dev/null | tr '\\0\\n' '0 ')]\" >> $SCENARIO_DIR/states"}}}};
    const Ran ran = here.scenario(scenario.dump(), program.options);
    INFO(ran.err);
    REQUIRE(ran.status != 2);
    CutResult result{ran.run()};
    const std::string lines = here.read("states");
    for (const std::string_view line : sys::split(lines, '\n'))
        result.states.emplace(sys::trim(line.substr(1, line.size() - 2)));
    return result;
}

/// The lines of one section of the story, joined.
inline std::string section(const Json& run, const std::string& label) {
    std::string text;
    for (const Json& it : run.at("story")) {
        if (it.at("label") != label) continue;
        for (const Json& line : it.at("lines")) text += line.get<std::string>() + '\n';
    }
    return text;
}

}  // namespace faultrun::test
