// Runs a few lines of Python under faults.
#pragma once

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

namespace faultrun::test {

struct Script {
    std::string out;
    std::string notes;  ///< This and `exit` are the report's JSON.
    std::string exit;
    std::string outcome;
    std::string verdict;
};

/// `faults` is the inside of a YAML list. The code has `say(f, args...)`, which prints f's result
/// or errno, `attempt`, which prints "ok" in place of the result, and `mark(name)`, which makes a
/// folder for a trigger to see. ./mnt exists.
inline Script script(const std::string& faults, const std::string& code) {
    const Workspace folder;
    folder.write("t.py", R"(import errno, os, select, signal, socket, threading, time
def say(f, *args):
    try: result = f(*args)
    except OSError as error: result = errno.errorcode[error.errno]
    os.write(1, f"{result};".encode())
def attempt(f, *args): say(lambda: (f(*args), "ok")[1])
def mark(name): os.mkdir(name)
def create(name): return os.open(name, os.O_RDWR | os.O_CREAT)
)" + code + "\n");
    const Ran ran = folder.scenario("run: " PYTHON
                                    " t.py\nfiles: t.py\nsetup: mkdir mnt\n"
                                    "baseline: false\nfaults: [" +
                                    faults + "]\n");
    INFO(ran.err);
    Script result;
    const Json run = ran.run();
    result.notes = run.at("notes").dump();
    result.exit = run.at("exit").dump();
    result.outcome = run.at("outcome").get<std::string>();
    result.verdict = run.at("verdict").get<std::string>();
    const auto report = run.at("report").get<std::string>();
    result.out = folder.read(report + "/stdout.txt") + folder.read(report + "/stderr.txt");
    return result;
}

/// Put before a command, it gives that a network of its own, in which it may filter packets.
inline const std::string in_own_network =
    "PATH=$PATH:/usr/sbin unshare $([ \"$(id -u)\" = 0 ] && echo --net || echo -Urn) "
    "sh -c 'ip link set lo up && exec \"$@\"' sh ";

/// Skips the test if not.
inline bool can_filter_packets() {
    const std::string network = "readlink /proc/self/ns/net";
    REQUIRE(Workspace().shell(in_own_network + network).out != Workspace().shell(network).out);
    const Ran trial = Workspace().shell(in_own_network + "nft add table inet trial");
    if (trial.status != 0) skip("this machine cannot filter packets in a namespace: " + trial.err);
    return trial.status == 0;
}

}  // namespace faultrun::test
