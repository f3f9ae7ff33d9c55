// How events begin and end, and what their reports own up to.

#include "support.hpp"

using namespace faultrun::test;

namespace {
const std::string after = "after: {call: mkdir, path: go}";
const std::string outage =
    "{inject: mount-lost, path: mnt, " + after + ", until: {call: mkdir, path: back}}";
}  // namespace

TEST_CASE("an event begins at a call or at any kind of trigger") {
    const std::string when = GENERATE("call: write, nth: 3", "after: {path: mnt, nth: 2}",
                                      "after: {path: mnt, bytes: 3}", "after: {output: ready}");
    CHECK(script("{inject: mount-lost, path: mnt, " + when + "}", R"(
f = create("mnt/a")
say(os.write, f, b"ab"); say(os.write, f, b"cd"); print("ready", flush=True); say(os.write, f, b"e")
)")
              .out == "2;2;ready\nENOTCONN;");
}

TEST_CASE("a mount point that was never made is there after the remount") {
    CHECK(script("{inject: mount-lost, path: new, " + after + ", until: {call: mkdir, path: back}}",
                 R"(
mark("go"); say(os.mkdir, "new"); say(os.mkdir, "new/a"); mark("back"); say(os.mkdir, "new/a")
)")
              .out == "EEXIST;ENOTCONN;None;");
}

TEST_CASE("a mount can be lost twice, and selectors find its dead descriptors") {
    CHECK(script(outage + ", {inject: mount-lost, path: mnt, after: {path: mnt/a}}", R"(
old = create("mnt/a"); mark("go"); mark("back"); new = create("mnt/b")
say(os.write, new, b"x"); say(os.write, old, b"x"); say(os.write, new, b"x")
)")
              .out == "1;ENOTCONN;ENOTCONN;");
}

TEST_CASE("a write that is delayed over a whole outage finds its descriptor dead") {
    CHECK(script("{inject: delay, for: 1s, path: mnt}, " + outage, R"(
f = create("mnt/a"); t = threading.Thread(target=say, args=(os.write, f, b"x")); t.start()
while "poll" not in open(f"/proc/self/task/{t.native_id}/wchan").read() and t.is_alive(): pass
mark("go"); mark("back"); t.join()
)")
              .out == "ENOTCONN;");
}

TEST_CASE("the report names renames that a real mount would treat otherwise") {
    const std::string event = GENERATE("mount-lost", "disk-full");
    const std::string notes = script("{inject: " + event + ", path: mnt, " + after + "}", R"(
f = create("a"); os.write(f, b"x"); os.rename("a", "mnt/a"); mark("go")
)")
                                  .notes;
    CHECK_THAT(notes, has("to mnt/a was let across"));
}

TEST_CASE("a FIFO loses its reader just before a writer opens it") {
    CHECK(script("{inject: reader-gone, path: p, call: open, times: forever}", R"(
os.mkfifo("p"); r = os.open("p", os.O_RDONLY | os.O_NONBLOCK)
say(os.open, "p", os.O_WRONLY | os.O_NONBLOCK); say(os.read, r, 1)
)")
              .out == "ENXIO;b'';");
}

TEST_CASE("reader-gone reaches a reader outside faultrun") {
    const Workspace folder;
    folder.shell(
        "{ faultrun --inject 'reader-gone fd=stdout nth=2' -- sh -c 'echo a; echo b; : >on'; } | "
        "cat >out");
    CHECK(folder.read("out") == "a\n");
    CHECK_FALSE(exists(folder.path() / "on"));
}

TEST_CASE("a stopped process meets the event when it goes on") {
    CHECK(script("{inject: reader-gone, fd: 100, " + after + "}", R"(
r, w = os.pipe(); os.dup2(w, 100)
if (child := os.fork()) == 0: os.kill(os.getpid(), signal.SIGSTOP); say(os.read, r, 1); os._exit(0)
os.waitpid(child, os.WUNTRACED); mark("go"); say(os.write, w, b"x")
os.kill(child, signal.SIGCONT); os.waitpid(child, 0)
)")
              .out == "EPIPE;b'';");
}

TEST_CASE("a connection is chosen by address, and its traced peer finds it ended") {
    CHECK(script("{inject: peer-reset, address: '127.0.0.1:*', call: write, nth: 2}", R"(
server = socket.create_server(("127.0.0.1", 0)); a = socket.socket(); a.connect(server.getsockname())
b = server.accept()[0]; c, d = socket.socketpair()
say(a.send, b"x"); say(b.recv, 9); say(c.send, b"x"); say(a.send, b"x"); say(b.recv, 9)
)")
              .out == "1;b'x';1;ECONNRESET;ECONNRESET;");
}

TEST_CASE("cp and tar run out of space, and leave what fitted") {
    const std::string command = GENERATE("cp big mnt/out", "tar cf mnt/out big");
    const Workspace folder;
    const Ran ran = folder.shell(
        "mkdir mnt; seq 50000 >big; LC_ALL=C faultrun --inject "
        "'disk-full path=mnt bytes=20KiB' -- " +
        command);
    CHECK_THAT(ran.err, has("No space left on device"));
    CHECK(folder.read("mnt/out").size() == 20480);
}
