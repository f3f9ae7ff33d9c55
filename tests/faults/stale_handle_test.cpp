// stale-handle: old descriptors are dead, and names work.

#include "support.hpp"

using namespace faultrun::test;

namespace {
const std::string stale_at_mark =
    "{inject: stale-handle, path: mnt, after: {call: mkdir, path: go}}";
}  // namespace

TEST_CASE("stale-handle kills what is open on its path, for good") {
    const auto [name, code, expected] = GENERATE(table<std::string, std::string, std::string>({
        {"calls on a file", R"(
f = create("mnt/a"); other = create("b"); os.write(f, b"ab"); mark("go")
say(os.write, f, b"x"); say(os.pread, f, 1, 0); say(os.fsync, f); say(os.fstat, f)
say(os.ftruncate, f, 0); say(os.lseek, f, 0, os.SEEK_END); say(os.lseek, f, 0, os.SEEK_CUR)
say(os.write, other, b"x"); say(os.close, f))",
         "ESTALE;ESTALE;ESTALE;ESTALE;ESTALE;ESTALE;2;1;None;"},
        {"a new open, under the old number too", R"(
f = create("mnt/a"); os.write(f, b"ab"); mark("go"); new = create("mnt/a")
say(os.read, new, 9); say(os.read, f, 9); say(os.path.getsize, "mnt/a")
os.close(f); say(lambda: create("mnt/a") == f); say(os.read, f, 9))",
         "b'ab';ESTALE;2;True;b'ab';"},
        {"copies made before and after", R"(
f = create("mnt/a"); early = os.dup(f); mark("go"); a, b = socket.socketpair()
socket.send_fds(a, [b"x"], [f])
for fd in early, os.dup(f), os.dup2(f, 50), socket.recv_fds(b, 1, 1)[1][0]: say(os.write, fd, b"x"))",
         "ESTALE;ESTALE;ESTALE;ESTALE;"},
        {"children born before and after", R"(
f = create("mnt/a"); r, w = os.pipe()
if os.fork() == 0: os.read(r, 1); say(os.write, f, b"x"); os._exit(0)
mark("go"); os.write(w, b"x"); os.wait(); os.dup2(f, 9)
os.system("echo x 2>/dev/null >&9 || printf 'failed;'"); say(os.path.getsize, "mnt/a"))",
         "ESTALE;failed;0;"},
        {"a folder", R"(
os.close(create("mnt/a")); d = os.open("mnt", os.O_RDONLY); mark("go")
say(os.listdir, d); say(lambda: os.open("a", 0, dir_fd=d)); say(lambda: os.stat("a", dir_fd=d))
say(os.fchdir, d); say(os.listdir, "mnt"))",
         "ESTALE;ESTALE;ESTALE;ESTALE;['a'];"},
        {"mappings", R"(
import mmap
f = create("mnt/a"); os.ftruncate(f, 1 << 24); m = mmap.mmap(f, 0); m[0] = 1; mark("go")
say(lambda: m[0]); say(m.flush); say(mmap.mmap, f, 1); say(lambda: mmap.mmap(create("mnt/a"), 0)[-1])
if os.fork() == 0: m[-1]; os._exit(0)
say(lambda: signal.Signals(os.wait()[1] & 127).name))",
         "1;ESTALE;ESTALE;0;SIGBUS;"},
    }));
    INFO(name);
    const Script ran = script(stale_at_mark, code);
    CHECK(ran.out == expected);
    CHECK(ran.verdict == "pass");
}

TEST_CASE("stale-handle begins just before its call, as often as it is told") {
    CHECK(script("{inject: stale-handle, path: mnt/a, call: write, nth: 2, times: 2}", R"(
for _ in "123": f = create("mnt/a"); say(os.write, f, b"x"); say(os.write, f, b"x")
)")
              .out == "1;ESTALE;ESTALE;ESTALE;1;1;");
    CHECK(script("{inject: stale-handle, path: mnt, call: open, nth: 2}", R"(
d = os.open("mnt", os.O_RDONLY); say(lambda: os.open("a", os.O_CREAT, dir_fd=d))
)")
              .out == "ESTALE;");
}

TEST_CASE("a stale handle that is never used is inconclusive") {
    const std::string code =
        GENERATE("f = create('mnt/a'); mark('go'); os.close(f); os.write(create('mnt/a'), b'x')",
                 "mark('go'); os.write(create('mnt/a'), b'x')");
    const Script ran = script(stale_at_mark, code);
    CHECK(ran.outcome == "survived");
    CHECK(ran.verdict == "inconclusive");
}
