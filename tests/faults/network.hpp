// Runs a few lines of Python under network faults, beside a peer that is not traced.
#pragma once

#include "support/catch.hpp"
#include "support/faultrun.hpp"

namespace faultrun::test {

struct Networked {
    Ran ran;
    std::string out;
    std::string notes;
    std::string outcome;
};

/// The peer is peer.py, which says what the code can use. `rest` is more of the scenario.
inline Networked networked(const std::string& faults, const std::string& code,
                           const std::string& rest = "", const std::string& prefix = "") {
    const Workspace here;
    here.write("t.py", "from peer import *\n" + code + "\n");
    here.write("s.yaml",
               "ports: [PORT, CONTROL, OWN]\nfiles: [t.py, peer.py]\nbaseline: false\n"
               "services: {peer: {run: " PYTHON
               " peer.py, ready: {output: ready}}}\n"
               "run: /usr/bin/python3 -SB t.py\nfaults: [" +
                   faults + "]\n" + rest);
    Networked result{here.shell("cp \"$SOURCE_DIR\"/tests/faults/peer.py . && " + prefix +
                                " faultrun s.yaml --json")};
    const Json run = result.ran.run();
    result.out = here.read("reports/s/stdout.txt") + here.read("reports/s/stderr.txt");
    result.notes = run.at("notes").dump();
    result.outcome = run.at("outcome").dump();
    return result;
}

/// From `mark("on")` to `mark("off")`.
inline const std::string marked =
    "after: {call: mkdir, path: 'on'}, until: {call: mkdir, path: 'off'}";

}  // namespace faultrun::test
