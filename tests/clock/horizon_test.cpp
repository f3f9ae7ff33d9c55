// What is skipped and what is not, and how a run is judged at the horizon.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

Json run_python(const std::string& program, const std::string& more = "") {
    const Workspace here;
    here.write("app.py", program);
    // It answers each line after a third of a second.
    here.write("echo.py", R"(import os, socket, time
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    client = listener.accept()[0]
    while line := client.recv(100):
        time.sleep(0.3)
        client.send(line)
)");
    const Ran ran =
        here.scenario("clock: skip\nfiles: '*.py'\nrun: [/usr/bin/python3, app.py]\n" + more);
    return ran.run();
}

const std::string echo_service = R"(
ports: [PORT]
services: {echo: {run: [/usr/bin/python3, echo.py], ready: {port: '${PORT}'}}}
)";
const std::string echo_client = R"(import os, socket, time
def connect(): return socket.create_connection(("127.0.0.1", int(os.environ["PORT"])), timeout=60)
)";

}  // namespace

TEST_CASE("a program that makes no progress in the second half of its time is a hang") {
    const Json run = Workspace().scenario("clock: skip\nrun: echo begun; sleep 20h").run();
    CHECK(run["outcome"] == "hang");
    CHECK(run["skipped"].get<double>() == Approx(3570).margin(30));
    CHECK_THAT(run["story"].dump(), has("still waiting after 1 h, of which 59 min "));
}

TEST_CASE("one that still works at the horizon is a timeout") {
    const Json run = Workspace()
                         .scenario(
                             "clock: skip\nhorizon: 10m\n"
                             "run: while sleep 60; do echo step >> log; done")
                         .run();
    CHECK(run["outcome"] == "timeout");
    CHECK(run["verdict"] == "inconclusive");
    CHECK_THAT(run["story"].dump(), has("still at work after 10 min") && has("raise `horizon`"));
}

TEST_CASE(
    "a retry that only prints its failure is a hang at the horizon, and no busy loop before") {
    const std::string horizon = GENERATE("horizon: 10m", "horizon: 8000h\ntimeout: 2s");
    const Json run = run_python(
        R"(import sys, time
while True:
    try: open("in").read(); break
    except OSError as error: print(error, file=sys.stderr); time.sleep(5)
)",
        "setup: touch in\nfaults: [{inject: EIO, call: open, path: in, times: forever}]\n" +
            horizon);
    CHECK(run["outcome"] == (horizon == "horizon: 10m" ? "hang" : "timeout"));
}

TEST_CASE("a deadlock is still proved") {
    const Json run = run_python("import threading\nthreading.Event().wait()");
    CHECK(run["outcome"] == "hang");
}

TEST_CASE("nothing is skipped while a thread computes") {
    const Json run = run_python(R"(import subprocess, time
child = subprocess.Popen(["sleep", "100"])
while time.process_time() < 0.3: pass
assert child.poll() is None
assert child.wait() == 0
)");
    CHECK(run["outcome"] == "survived");
    CHECK(run["skipped"].get<double>() > 50);
}

TEST_CASE("the times of faults are on the program's clock") {
    const Json run = run_python(R"(import time
start, failed = time.monotonic(), []
for minute in range(30):
    try: open("in").close()
    except OSError: failed.append(minute)
    time.sleep(60 - (time.monotonic() - start) % 60)
assert failed == [10, 11, 12, 13, 14], failed
start = time.monotonic()
open("slow").close()
assert 600 <= time.monotonic() - start < 630
)",
                                R"(
setup: touch in slow
faults:
  - {inject: EIO, call: open, path: in, after: {time: 9m45s}, for: 5m}
  - {inject: delay, call: open, path: slow, for: 10m}
)");
    CHECK(run["outcome"] == "survived");
    CHECK(run.at("injections").at(0)["time"].get<double>() == Approx(615).margin(15));
}

TEST_CASE("a timeout does not fire while an untraced peer may answer") {
    const std::string receive = GENERATE("assert peer.recv(9) == b'ping'", R"(
peer.setblocking(False)
for attempt in range(600):
    try: assert peer.recv(9) == b'ping'; break
    except BlockingIOError: time.sleep(0.1)
assert attempt < 599)");
    const Json run = run_python(
        echo_client + "peer = connect()\npeer.send(b'ping')\n" + receive + "\ntime.sleep(900)",
        echo_service);
    CHECK(run["outcome"] == "survived");
    CHECK(run["skipped"].get<double>() > 800);
    CHECK_THAT(run["notes"].dump(), has("saw real time"));
}

TEST_CASE("a program may watch its own output while time is skipped") {
    const Json run = run_python(R"(import select
watch = select.poll()
watch.register(1, select.POLLERR)
assert watch.poll(600_000) == []
)");
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a wait for faultrun to read the output holds the clock") {
    const Json run = run_python(R"(import os, select
os.set_blocking(1, False)
for _ in range(2000):
    assert select.select([], [1], [], 600)[1]
    os.write(1, b"x" * 65536)
)");
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a socket is seen, however long the program has had none") {
    // The tracer looks at the program most often just after a call at which it stopped.
    const Json run = run_python(R"(import socket, time
for _ in range(300):
    with socket.socket(type=socket.SOCK_DGRAM) as nobody_writes:
        nobody_writes.bind(("127.0.0.1", 0))
        nobody_writes.settimeout(100)
        try: nobody_writes.recv(1)
        except TimeoutError: pass
    time.sleep(1)
)",
                                "horizon: 24h\ntimeout: 90s\nbaseline: false");
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a socket that comes through a socket pair is seen") {
    const Json run = run_python(R"(import socket, time
left, right = socket.socketpair()
with socket.socket(type=socket.SOCK_DGRAM) as sent:
    sent.bind(("127.0.0.1", 0))
    socket.send_fds(left, [b"x"], [sent.fileno()])
time.sleep(100)
got = socket.socket(fileno=socket.recv_fds(right, 1, 1)[1][0])
got.settimeout(600)
try: got.recv(1)
except TimeoutError: pass
)");
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a wait is no hang if real time ends before its fault does") {
    const auto [length, outcome] =
        GENERATE(table<std::string, std::string>({{"10m", "timeout"}, {"2h", "hang"}}));
    // The second connection is not silenced and gets no line, so it holds the clock.
    const Json run = run_python(echo_client + R"(import select
silenced = connect(); silenced.send(b"ping")
select.select([silenced, connect()], [], [])
)",
                                echo_service +
                                    "timeout: 3s\nbaseline: false\n"
                                    "faults: [{inject: peer-silent, call: write, for: " +
                                    length + "}]");
    CHECK(run["outcome"] == outcome);
}

TEST_CASE("a wait for a traced peer that waits too is skipped") {
    const Json run = run_python(R"(import os, socket, time
listener = socket.create_server(("127.0.0.1", 0))
if os.fork() == 0:
    client = listener.accept()[0]
    while line := client.recv(100):
        time.sleep(100)
        for byte in line: client.send(bytes([byte]))
    os._exit(0)
peer = socket.create_connection(listener.getsockname(), timeout=101)
for _ in range(5):
    peer.send(b"ping")
    reply = b""
    while len(reply) < 4: reply += peer.recv(9)
peer.close()
os.wait()
)");
    CHECK(run["outcome"] == "survived");
    CHECK(run["skipped"].get<double>() > 450);
}

TEST_CASE("the clock waits for a service that is on its way back") {
    const Json run = run_python(
        echo_client + R"(
time.sleep(30)
for attempt in range(10):
    try: peer = connect(); break
    except OSError: time.sleep(60)
assert attempt == 5, attempt
)",
        echo_service +
            "faults: [{inject: service-down, service: echo, after: {time: 20s}, for: 5m}]");
    CHECK(run["outcome"] == "survived");
    const Json restart = run.at("services").at(0).at("timeline").at(4);
    CHECK(restart["text"] == "started again");
    CHECK(restart["time"].get<double>() == Approx(320).margin(10));
}

TEST_CASE("a service that is stopped cannot answer") {
    const Json run = run_python(echo_client + R"(
time.sleep(30)
peer = connect()
peer.send(b"ping")
try: peer.recv(9)
except TimeoutError: raise SystemExit(7)
)",
                                echo_service +
                                    "timeout: 30s\nfaults: [{inject: service-down, service: echo, "
                                    "signal: SIGSTOP, after: {time: 20s}}]");
    CHECK(run["exit"]["code"] == 7);
}

TEST_CASE("a server's clock does not run away from its workload") {
    const Workspace here;
    here.write("app.py", R"(import os, socket, time
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
listener.settimeout(300)
client = listener.accept()[0]
time.sleep(7200)
client.send(b"late")
listener.accept()
)");
    here.write("client.py", R"(import os, socket, time
time.sleep(0.3)
assert socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))).recv(9) == b"late"
)");
    const Json run = here.scenario(R"(
clock: skip
ports: [PORT]
files: '*.py'
run: [/usr/bin/python3, app.py]
ready: {port: '${PORT}'}
workload: /usr/bin/python3 client.py
)")
                         .run();
    CHECK(run["outcome"] == "survived");
}

TEST_CASE("a program that asks for the age of a file that it made gets a note") {
    const std::string start = "import os, time\nopen('lock', 'w').close()\ntime.sleep(60)\n";
    CHECK_THAT(run_python(start + "os.stat('lock')")["notes"].dump(), has("asked about lock"));
    CHECK(run_python(start + "open('lock').read()")["notes"].empty());
}

TEST_CASE("mistakes in the clock's keys are located") {
    const auto [keys, message] = GENERATE(table<std::string, std::string>({
        {"clock: skp", "s.yaml:2:8: unknown clock 'skp'"},
        {"horizon: 2h", "s.yaml:2:1: 'horizon' has no effect on a real clock"},
        {"clock: skip\nhorizon: 0", "leaves no time to run"},
        {"clock: skip\nhorizon: 100000h", "is too far"},
        {"clock: skip\nfaults: [{inject: EIO, after: {time: 2h}}]", "the horizon is at 1h"},
    }));
    const Ran ran = Workspace().scenario("run: 'true'\n" + keys);
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, has(message));
}
