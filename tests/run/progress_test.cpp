// Programs that are slow or wait for an outsider, beside those that really hang.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Workspace;

TEST_CASE("at the timeout, making files or running children is progress, and polling is not") {
    const Workspace here;
    const auto loop = [&](const std::string& name, const std::string& step) {
        here.write(name + ".yaml", "timeout: 2s\nrun: i=0; while :; do i=$((i + 1)); " + step +
                                       "; sleep 0.1; done");
    };
    loop("timeout-files", "true > part-$i");
    loop("timeout-children", "/bin/true");
    loop("timeout-failing-children", "/bin/false $i");
    loop("timeout-workers", "(sleep 1000 &)");
    loop("hang-sleeps", "test -e ready");
    loop("hang-lock", "true >> lock");
    loop("hang-probe", "/bin/false");
    const Json runs = here.shell("faultrun . --json --jobs 7").summary()["runs"];
    REQUIRE(runs.size() == 7);
    for (const Json& run : runs) {
        const std::string name = run["name"];
        CAPTURE(name);
        CHECK(run["outcome"] == name.substr(0, name.find('-')));
    }
}

TEST_CASE("a call that keeps failing is no loop while new files appear") {
    const Json run = Workspace()
                         .scenario(R"(
run: i=0; until echo x > log; do i=$((i + 1)); true > part-$i; sleep 0.02; done
timeout: 2s
faults: [{inject: ENOSPC, path: log, times: forever}]
)")
                         .run();
    CHECK(run["outcome"] == "timeout");
}

TEST_CASE("a wait for a semaphore is a proven deadlock only once it has lost its name") {
    const Workspace here;
    here.write("app.py", R"(import ctypes, os, sys
libc = ctypes.CDLL("libpthread.so.0")
libc.sem_open.restype = ctypes.c_void_p
name = b"/faultrun-test-%d" % os.stat(".").st_ino
semaphore = ctypes.c_void_p(libc.sem_open(name, os.O_CREAT, 0o600, 0))
if sys.argv[1] != "named": libc.sem_unlink(name)
if sys.argv[1] != "remove": libc.sem_wait(semaphore)
)");
    const std::string common = "workdir: .\nteardown: python3 app.py remove\nrun: python3 app.py ";
    CHECK(here.scenario(common + "named\ntimeout: 2s").run()["deadlock"] == false);
    CHECK(here.scenario(common + "unnamed\ntimeout: forever").run()["deadlock"] == true);
}
