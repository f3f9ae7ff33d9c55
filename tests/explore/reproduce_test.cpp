#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

constexpr const char* two_saves = R"(import os
def save(name):
    os.write(os.open(name, os.O_WRONLY | os.O_CREAT), b'data')
save('first.txt')
save('second.txt')
)";

Ran reproduce(const Workspace& here, const std::string& log) {
    here.write("error.log", log);
    Ran ran = here.shell(
        "faultrun reproduce error.log --json --budget 20m --file app.py -- /usr/bin/python3 -S "
        "app.py");
    UNSCOPED_INFO(ran.err);
    return ran;
}

}  // namespace

TEST_CASE("reproduce finds the fault and the place of a pasted traceback") {
    const Workspace here;
    here.write("app.py", two_saves);
    const auto [error, fault] = GENERATE(table<std::string, std::string>({
        {"[Errno 28] No space left on device", "disk-full"},
        {"[Errno 13] Permission denied", "EACCES"},
    }));
    const Ran ran = reproduce(
        here, R"(50%|##  |Traceback (most recent call last):  File "/srv/app.py", line 5, )"
              R"(in <module>  File "/srv/app.py", line 3, in save OSError: )" +
                  error);
    REQUIRE(ran.status == 0);
    CHECK(ran.run()["faults"][0]["inject"] == fault);
    CHECK(ran.run()["injections"][0]["target"] == "second.txt");
    CHECK(
        here.shell("faultrun " + ran.run()["report"].get<std::string>() + "/replay.yaml").status ==
        0);
}

TEST_CASE("reproduce does not settle for the same error from elsewhere") {
    const Workspace here;
    here.write("app.py", two_saves);
    const Ran ran = reproduce(
        here, "File \"db.py\", line 9, in commit\nOSError: [Errno 28] No space left on device");
    CHECK(ran.status == 1);
    CHECK(ran.summary()["runs"].empty());
}

TEST_CASE("reproduce says when the message needs no fault, and whether the results are whole") {
    const Workspace here;
    here.write("error.log", "worker: Broken pipe\n");
    const auto [check, text] = GENERATE(table<std::string, std::string>({
        {"test -e out", "the results are whole"},
        {"test -s out", "the results are not whole"},
    }));
    here.write("s.yaml",
               "run: 'echo worker: Broken pipe >&2; touch out'\nexpect: {check: " + check + "}");
    const Ran ran = here.shell("faultrun reproduce error.log s.yaml");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.out, has("no fault at all, and " + text));
}

TEST_CASE("without a program, reproduce explains the error and prints a scenario") {
    const Workspace here;
    const Ran ran = here.shell(
        "echo \"OSError: [Errno 107] Transport endpoint is not connected: 'drive/x'\" | faultrun "
        "reproduce -");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.out, has("FUSE mount"));
    CHECK_THAT(ran.out, has("inject: mount-lost\n  path: drive\n"));

    const Ran empty = here.shell("echo step 5 of 9 | faultrun reproduce - -- true");
    CHECK(empty.status == 1);
    CHECK_THAT(empty.out, has("nothing to go on"));
}
