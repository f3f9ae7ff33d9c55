// Errnos and short counts go only where the kernel could give them, with all that comes with them.

#include <algorithm>
#include <cstdlib>

#include "support.hpp"
#include "sys/text.hpp"

using namespace faultrun;
using namespace faultrun::test;

// FAULTRUN_TEST_CASES asks for a longer run, which begins with the same cases.
TEST_CASE("random calls meet each injected errno as the real one") {
    // Each is injected into its default families, and into the one beside it.
    const auto [error, family] = GENERATE(table<std::string, std::string>({
        {"EINTR", ""},
        {"EAGAIN", "accept"},
        {"EPIPE", ""},
        {"ECONNRESET", ""},
        {"ECONNREFUSED", ""},
        {"EMFILE", "accept"},
        {"ENOENT", ""},
        {"ENOSPC", ""},
        {"ENOTDIR", "open"},
        {"ELOOP", "open"},
        {"EINPROGRESS", "connect"},
        {"ETIMEDOUT", "wait"},
        {"ECHILD", "wait"},
    }));
    const char* cases = std::getenv("FAULTRUN_TEST_CASES");
    const std::string plan = std::string(" 1 ") + (cases != nullptr ? cases : "150");
    const Workspace here;
    const Ran real = here.shell("errno_probe " + error + " real" + plan);
    INFO(error << '\n' << real.err);
    REQUIRE(real.status == 0);
    CHECK_THAT(real.out, has(error));

    const std::string fault = "{thread: armed, times: forever, inject: " + error;
    const std::string faults =
        fault + (family.empty() ? "}" : "}, " + fault + ", call: " + family + "}");
    const Ran ran = here.scenario("run: errno_probe " + error + " injected" + plan +
                                  "\nbaseline: false\nfaults: [" + faults + "]");
    const std::string out = here.read(ran.run().at("report").get<std::string>() + "/stdout.txt");
    const auto expected = sys::split(real.out, '\n');
    const auto injected = sys::split(out, '\n');
    for (std::size_t i = 0; i < std::min(expected.size(), injected.size()); ++i) {
        CHECK(std::string(injected[i]) == std::string(expected[i]));
    }
    CHECK(injected.size() == expected.size());
    CHECK(ran.run().at("notes").empty());
}

TEST_CASE("default families do not count what is impossible") {
    const Script ran = script("{inject: ECANCELED, nth: 2, after: {path: go, call: mkdir}}", R"(
r, w = os.pipe(); f = create("f"); lock = threading.Lock(); lock.acquire(); mark("go")
say(os.write, f, b"x"); say(lock.acquire, True, 0.001); say(os.write, w, b"x"); say(os.read, r, 1)
say(os.write, f, b"x")
)");
    CHECK(ran.out == "1;False;1;b'x';ECANCELED;");
    CHECK(ran.notes == "[]");
}

TEST_CASE("an impossible errno that is asked for by name fires, with a warning") {
    const auto [fault, warning] = GENERATE(table<std::string, std::string>({
        {"ENOSPC, kind: pipe", "does not give it that error on a pipe"},
        {"EAGAIN, fd: 50", "the call blocks and has no timeout"},
        {"EAGAIN, call: write, kind: pipe", "the call blocks and has no timeout"},
        {"EAGAIN, call: [read, write], kind: pipe", "the call blocks and has no timeout"},
        {"EIO, syscall: write, kind: pipe", "does not give it that error on a pipe"},
    }));
    const Script ran =
        script("{inject: " + fault + "}", "os.dup2(os.pipe()[1], 50); say(os.write, 50, b'x')");
    CHECK(ran.out == fault.substr(0, fault.find(',')) + ";");
    CHECK_THAT(ran.notes, has(warning));
}

TEST_CASE("EPIPE on a file that is named by its descriptor still raises SIGPIPE, with a warning") {
    const Script ran = script("{inject: EPIPE, fd: 50}", R"(
signal.signal(signal.SIGPIPE, signal.SIG_DFL); os.dup2(create("f"), 50); os.write(50, b"x")
)");
    CHECK_THAT(ran.exit, has("SIGPIPE"));
    CHECK_THAT(ran.notes, has("would raise no SIGPIPE"));
}

TEST_CASE("a kind of descriptor leaves out those whose mode forbids the errno") {
    CHECK(script("{inject: EAGAIN, kind: pipe}", R"(
w = os.pipe()[1]; say(os.write, w, b"x"); os.set_blocking(w, False); say(os.write, w, b"x")
)")
              .out == "1;EAGAIN;");
}

TEST_CASE("a file returns any errno, and raises no signal") {
    const std::string error = GENERATE("EPIPE", "EFBIG", "EINTR", "EAGAIN", "ECONNRESET");
    const Script ran = script("{inject: " + error + ", path: f}", R"(
import ctypes
for number in signal.SIGPIPE, signal.SIGXFSZ: signal.signal(number, signal.SIG_DFL)
ctypes.CDLL(None, use_errno=True).write(create("f"), b"x", 1)
say(errno.errorcode.get, ctypes.get_errno())
)");
    CHECK(ran.out == error + ";");
    CHECK(ran.notes == "[]");
}

TEST_CASE("a connection is made after EINTR") {
    CHECK(script("{inject: EINTR, call: connect}", R"(
server = socket.create_server(("127.0.0.1", 0)); a = socket.create_connection(server.getsockname())
say(a.send, b"x"); say(server.accept()[0].recv, 1); say(os.get_blocking, a.fileno())
)")
              .out == "1;b'x';True;");
}

TEST_CASE("ECANCELED reaches a timerfd only if setting the clock would cancel it") {
    CHECK(script("{inject: ECANCELED, after: {path: go, call: mkdir}}", R"(
import ctypes
libc = ctypes.CDLL(None); past = (ctypes.c_long * 4)(0, 0, 1, 0); mark("go")
for flags in 1, 3:
    timer = libc.timerfd_create(time.CLOCK_REALTIME, 0); libc.timerfd_settime(timer, flags, past, None)
    say(lambda: len(os.read(timer, 8)))
)")
              .out == "8;ECANCELED;");
}

TEST_CASE("short never cuts a write within PIPE_BUF") {
    const std::string code = R"(
r, w = os.pipe(); os.dup2(w, 50)
for size in 8, 4096, 8192, 8192: say(os.write, 50, bytes(size))
)";
    CHECK(script("{inject: short, kind: pipe, nth: 2}", code).out == "8;4096;8192;4096;");
    CHECK(script("{inject: short, fd: 50, nth: 2}", code).out == "8;4096;4096;8192;");
}

TEST_CASE("short leaves packets, datagrams and records whole") {
    CHECK(script("{inject: short, times: forever, after: {path: go, call: mkdir}}", R"(
def both(w, r): say(os.write, w, bytes(7) + b"\1"); say(lambda: len(os.read(r, 8)))
mark("go")
r, w = os.pipe2(os.O_DIRECT); os.write(w, bytes(8)); os.close(w); say(lambda: len(os.read(r, 8)))
for kind in socket.SOCK_DGRAM, socket.SOCK_SEQPACKET:
    a, b = socket.socketpair(type=kind); both(a.fileno(), b.fileno())
e = os.eventfd(0); both(e, e)
say(lambda: len(os.read(os.open("/dev/urandom", os.O_RDONLY), 256)))
say(os.write, os.open("/proc/self/comm", os.O_WRONLY), b"name")
say(os.write, create("f"), b"abcd")
)")
              .out == "8;8;8;8;8;8;8;256;4;2;");
}

TEST_CASE("short obeys MSG_WAITALL unless a handler could end the wait, and SO_RCVLOWAT") {
    CHECK(script("{inject: short, call: read, kind: socket, times: forever}", R"(
a, b = socket.socketpair(); a.send(b"abcdefghij")
say(b.recv, 4, socket.MSG_WAITALL); signal.signal(signal.SIGINT, signal.SIG_DFL)
say(b.recv, 4, socket.MSG_WAITALL); b.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 3)
say(b.recv, 4)
)")
              .out == "b'ab';b'cdef';b'ghij';");
}
