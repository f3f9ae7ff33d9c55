// The network events on a clock that skips. The times are those of the real kernel's defaults.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

// `timed` fails unless its step gives that errno, or none, after about that many seconds.
const std::string prelude = R"(import errno, os, socket, time
from socket import *
address = ("127.0.0.1", int(os.environ["PORT"]))
def begin(): print("begin", flush=True)
def timed(step, error, seconds):
    start, got = time.monotonic(), None
    try: step()
    except OSError as failure: got = failure.errno
    took = time.monotonic() - start
    assert got == error and seconds - 1 < took < seconds + 8, (got, took)
)";

const std::string echo = R"(import os, socket
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    client = listener.accept()[0]
    try:
        while line := client.recv(100): client.send(line)
    except OSError: pass
)";

Json run_client(const std::string& fault, const std::string& program) {
    const Workspace here;
    here.write("app.py", prelude + program);
    here.write("echo.py", echo);
    const Ran ran = here.scenario(R"(
clock: skip
timeout: 40s
baseline: false
files: '*.py'
ports: [PORT]
services: {echo: {run: [/usr/bin/python3, echo.py], ready: {port: '${PORT}'}}}
run: [/usr/bin/python3, app.py]
faults: [{address: '127.0.0.1:${PORT}', after: {output: begin}, inject: )" +
                                  fault + "}]");
    return ran.run();
}

}  // namespace

TEST_CASE("the kernel gives up on a silent peer at the right time on the program's clock") {
    const auto [program, is_default] = GENERATE(table<std::string, bool>({
        {"begin(); timed(lambda: create_connection(address), errno.ETIMEDOUT, 127)", true},
        {"peer = create_connection(address); begin(); time.sleep(100); peer.send(b'x')\n"
         "timed(lambda: peer.recv(1), errno.ETIMEDOUT, 924.6)",
         true},
        {"peer = create_connection(address); peer.setsockopt(IPPROTO_TCP, TCP_USER_TIMEOUT, "
         "90000)\n"
         "begin(); peer.send(b'x'); timed(lambda: peer.recv(1), errno.ETIMEDOUT, 90)",
         false},
        {"peer = create_connection(address); peer.setsockopt(SOL_SOCKET, SO_KEEPALIVE, 1)\n"
         "for name, value in (TCP_KEEPIDLE, 60), (TCP_KEEPINTVL, 20), (TCP_KEEPCNT, 3):\n"
         "    peer.setsockopt(IPPROTO_TCP, name, value)\n"
         "time.sleep(150); begin(); timed(lambda: peer.recv(1), errno.ETIMEDOUT, 90)",
         false},
    }));
    CAPTURE(program);
    const Json run = run_client("peer-silent", program);
    CHECK(run["outcome"] == "survived");
    const std::string story = run["story"].dump();
    CHECK((story.find("the kernel gave up on 127.0.0.1:${PORT}") != std::string::npos) ==
          is_default);
}

TEST_CASE("a client that only listens to a silent peer is a hang") {
    const Json run =
        run_client("peer-silent", "peer = create_connection(address); begin(); peer.recv(1)");
    CHECK(run["outcome"] == "hang");
    CHECK_THAT(run["story"].dump(),
               has("still waiting for 127.0.0.1:${PORT} after 1 h, of which 59 min"));
}

TEST_CASE("a connection outlasts a silence that ends before the kernel's timeout") {
    const Json run = run_client("peer-silent, for: 10m", R"(
peer = create_connection(address); begin(); peer.send(b'x')
timed(lambda: peer.recv(1), None, 600)
time.sleep(1000); peer.send(b'y'); assert peer.recv(1) == b'y'
)");
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a slow peer's latency is skipped") {
    const Json run = run_client("peer-slow, latency: 100s", R"(
begin(); peer = socket()
timed(lambda: peer.connect(address), None, 100)
peer.send(b'x'); timed(lambda: peer.recv(1), None, 100)
peer.settimeout(60)
peer.send(b'y'); timed(lambda: peer.recv(1), None, 60)
)");
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a back-off from a peer that is down is skipped") {
    const Json run = run_client("peer-down, for: 20m", R"(
def retry():
    while socket().connect_ex(address) != 0: time.sleep(7)
begin(); timed(retry, None, 1201)
)");
    CHECK(run["outcome"] == "survived");
}
