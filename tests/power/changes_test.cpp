// Every way of changing a file is recorded, and every way of syncing one.

#include "power/support.hpp"

namespace faultrun::test {

TEST_CASE("each way of writing may be lost, until it is synced") {
    const std::string way = GENERATE(
        "write(f, b'new')", "pwrite(f, b'new', 0)", "writev(f, [b'n', b'ew'])",
        "pwritev(f, [b'n', b'ew'], 0)", "sendfile(f, open('new', O_RDONLY), 0, 3)",
        "copy_file_range(open('new', O_RDONLY), f, 3, 0, 0)",
        "r, w = pipe(); write(w, b'new'); splice(r, f, 3)", "m = mmap.mmap(f, 0); m[:] = b'new'",
        "libc.mmap.restype = ctypes.c_void_p\n"
        "m = ctypes.c_void_p(libc.mmap(None, 3, mmap.PROT_READ, mmap.MAP_SHARED, f, 0))\n"
        "libc.mprotect(m, 3, 3); ctypes.memmove(m, b'new', 3)",
        "link('d/f', 'elsewhere'); write(open('elsewhere', O_WRONLY), b'new')",
        "write(open(f'/proc/self/fd/{f}', O_WRONLY), b'new')",
        "t = threading.Thread(target=write, args=(f, b'new')); t.start(); t.join()",
        "dup2(f, 9); system('printf new >&9')",
        "a, b = socket.socketpair(); socket.send_fds(a, [b'.'], [f])\n"
        "if fork() == 0: close(f); dup(0); write(socket.recv_fds(b, 1, 1)[1][0], b'new'); "
        "_exit(0)\n"
        "wait()");
    CAPTURE(way);
    CutProgram program{.python = "f = open('d/f', O_RDWR)\n" + way, .setup = "printf new > new"};
    CHECK(cut(program).states == States{"old", "new"});
    program.python += "\nfdatasync(f)";
    const CutResult synced = cut(program);
    CHECK(synced.states == States{"new"});
    CHECK(synced.run.at("verdict") == "pass");
}

TEST_CASE("some calls force data onto the disk, and others only seem to") {
    const auto [program, forces] = GENERATE(table<std::string, bool>({
        {"write(open('d/f', O_WRONLY | O_SYNC), b'new')", true},
        {"pwritev(f, [b'new'], 0, RWF_DSYNC)", true},
        {"write(f, b'new'); sync()", true},
        {"write(f, b'new'); libc.syncfs(open('..', O_RDONLY))", true},
        {"write(f, b'new'); fsync(open('d/f', O_RDONLY))", true},
        {"m = mmap.mmap(f, 0); m[:] = b'new'; m.flush()", true},
        {"write(f, b'new'); close(f)", false},
        {"write(f, b'new'); fsync(open('d', O_RDONLY))", false},
        {"write(f, b'new'); libc.syncfs(open('/proc', O_RDONLY))", false},
        {"write(f, b'new'); pwritev(f, [b'.'], 8192, RWF_DSYNC)", false},
    }));
    CAPTURE(program);
    CHECK(cut({"f = open('d/f', O_RDWR)\n" + program, "head -c 3 d/f"}).states ==
          (forces ? States{"new"} : States{"old", "new"}));
}

TEST_CASE("changes of names survive in their order") {
    const auto [program, states] = GENERATE(table<std::string, States>({
        {"mkdir('d/a'); rename('d/f', 'd/a/f'); rename('d/a', 'd/b')",
         {"./f", "./a ./f", "./a ./a/f", "./b ./b/f"}},
        {"link('d/f', 'd/g'); unlink('d/f')", {"./f", "./f ./g", "./g"}},
        {"symlink('f', 'd/s'); mkfifo('d/p'); socket.socket(socket.AF_UNIX).bind('d/u')",
         {"./f", "./f ./s", "./f ./p ./s", "./f ./p ./s ./u"}},
        {"rename('d/f', 'outside')", {"./f", ""}},
        {"mkdir('a'); close(open('a/x', O_CREAT)); sync(); rename('a', 'd/a')",
         {"./f", "./a ./a/x ./f"}},
    }));
    CAPTURE(program);
    CHECK(cut({program, "cd d; find . -mindepth 1 | sort"}).states == states);
}

TEST_CASE("posix keeps no order between names, and a file's sync does not save its name") {
    CutProgram program{"unlink('d/f'); fsync(open('d/g', O_CREAT | O_WRONLY))", "ls d"};
    CHECK(cut(program).states == States{"g"});
    program.fault["model"] = "posix";
    CHECK(cut(program).states == States{"f", "", "f g", "g"});
}

TEST_CASE("sizes, modes and unnamed files are recorded") {
    const auto [program, look, states] = GENERATE(table<std::string, std::string, States>({
        {"truncate('d/f', 1)", "cat d/f", {"old", "o00", "o"}},
        {"posix_fallocate(open('d/f', O_RDWR), 0, 5)", "cat d/f", {"old", "old00"}},
        {"libc.fallocate(open('d/f', O_RDWR), 3, ctypes.c_long(1), ctypes.c_long(1))",
         "cat d/f",
         {"old", "o0d"}},
        {"pwrite(open('d/f', O_WRONLY | O_APPEND), b'er', 0)",
         "cat d/f",
         {"old", "old00", "older"}},
        {"chmod('d/f', 0o600); sync(); chmod('d/f', 0o400)", "stat -c %a d/f", {"600", "400"}},
        {"t = open('d', O_TMPFILE | O_WRONLY); write(t, b'new')\n"
         "libc.linkat(-100, f'/proc/self/fd/{t}'.encode(), -100, b'd/g', 0x400)",
         "cat d/g || echo none",
         {"none", "", "new"}},
        {"g = open('d/g', O_CREAT | O_WRONLY); write(g, b'new'); sync(); libc.renameat2(-100, "
         "b'd/f', -100, b'd/g', 2)",
         "cat d/f d/g",
         {"oldnew", "newold"}},
        {"link('d/f', 'd/g'); sync(); write(open('d/g', O_WRONLY), b'new')",
         "cat d/f d/g; stat -c %h d/f",
         {"oldold2", "newnew2"}},
    }));
    CAPTURE(program);
    CHECK(cut({program, look}).states == states);
}

TEST_CASE("an overwritten page can tear, and a new one cannot") {
    const std::string look = "tr -s ab < d/f";
    const std::string write = "write(open('d/f', O_WRONLY | O_CREAT), b'b' * 4096)";
    CHECK(cut({.python = write, .look = look, .setup = "head -c 4096 /dev/zero | tr '\\0' a > d/f"})
              .states == States{"a", "b", "ab", "ba"});
    CHECK(cut({.python = write, .look = "wc -c < d/f", .setup = "truncate -s 0 d/f"}).states ==
          States{"0", "4096"});
}

TEST_CASE("calls that race with each other are recorded as they took effect") {
    const CutResult result = cut({R"(
f = open('d/log', O_CREAT | O_WRONLY)
for child in range(4):
    if fork() == 0:
        for n in range(40):
            write(f, b'%d\n' % child * (n % 3 + 1))
            try:
                close(open('d/lock', O_CREAT | O_EXCL)); rename('d/lock', 'd/done'); unlink('d/done')
            except OSError:
                pass
        _exit(0)
for child in range(4): wait()
fsync(f))",
                                  "wc -l < d/log"});
    CHECK(result.run.at("unimitated") == Json::array());
    CHECK(result.states == States{"316"});
}

TEST_CASE("a change that the record cannot account for is named, and the run is inconclusive") {
    const Workspace here;
    SECTION("a file from outside the run directory") {
        here.write("outside", "new");
        const Json run = cut({"rename(environ['SCENARIO_DIR'] + '/outside', 'd/f')"}, here).run;
        CHECK(run.at("verdict") == "inconclusive");
        CHECK_THAT(section(run, "note"), has("d/f came from outside the run directory"));
    }
    SECTION("a process that is not traced") {
        here.shell("mkfifo ask answer");
        here.write("s.yaml", R"(
run: echo x > g; pwd > $SCENARIO_DIR/ask; cat $SCENARIO_DIR/answer
setup: echo old > f
faults: [{inject: power-loss}]
expect: {invariant: test -s g}
baseline: false)");
        const Ran ran =
            here.shell("{ echo changed > $(cat ask)/f; : > answer; } & faultrun s.yaml --json");
        CHECK(ran.status == 3);
        CHECK_THAT(section(ran.run(), "note"), has("f was changed in a way"));
    }
}

TEST_CASE("a failed writeback drops its pages, which the program still reads") {
    const Workspace here;
    const auto [more, left] = GENERATE(table<std::string, std::string>({
        {"", "old"},
        {"os.pwrite(f, b'N', 0)", "New"},
    }));
    here.write("p.py",
               "import os\nf = os.open('f', os.O_RDWR)\nos.write(f, b'new')\n"
               "try: os.fsync(f)\nexcept OSError as e: print(e.errno)\n" +
                   more + "\nos.fsync(f)\nprint(os.pread(f, 3, 0).lower())");
    const Json run = here.scenario(R"(
run: )" PYTHON R"( p.py
files: [p.py]
setup: printf old > f
faults: [{inject: writeback-failed}]
expect: {stdout: ['^5$', new], check: cat f})")
                         .run();
    CHECK(run.at("verdict") == "pass");
    CHECK(run.at("check").at("said") == left);
}

}  // namespace faultrun::test
