// `peer-silent` and `peer-down`, where the recorded probe does not reach.

#include <netinet/in.h>

#include "network.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

const std::string the_peer = "address: '127.0.0.1:${PORT}'";
const std::string silent = "{inject: peer-silent, " + the_peer + ", " + marked + "}";

std::string check(const std::string& code) {
    return "expect: {check: '/usr/bin/python3 -SB -c \"from peer import *; assert " + code +
           "\"'}\n";
}

}  // namespace

TEST_CASE("a connection that is closed in the silence delivers afterwards, and leaves epoll") {
    const std::string prefix = GENERATE("", "confined docker");
    const std::string closing = GENERATE("c.close()", "os.dup2(1, c.detach())");
    CHECK(networked(silent,
                    R"(
c = dial(); poller = select.epoll(); poller.register(c, select.EPOLLOUT)
mark("on"); c.send(b"last words"); )" +
                        closing + R"(
say(poller.poll, 0); say(logged, "log")
mark("off"); say(logged, "last words"); say(logged, "closed"))",
                    "", prefix)
              .out == "[];[];True;True;");
}

TEST_CASE("at the run's end, endless silence resets the peer, and one that would end delivers") {
    const std::string code = R"(c = dial(); mark("on"); c.send(b"x"))";
    CHECK(networked(silent, code,
                    check("logged(''reset'') == ''True'' and ''x'' not in logged(''log'')"))
              .outcome == "\"survived\"");
    CHECK(networked(
              "{inject: peer-silent, call: write, for: 1h, " + the_peer + "}", code,
              check("''x'' in logged(''log'') or logged(''x'') == logged(''closed'') == ''True''"))
              .outcome == "\"survived\"");
}

TEST_CASE("without an address, silence covers only the connection that it hit") {
    CHECK(networked("{inject: peer-silent, call: write, kind: socket}", R"(
a, b = dial(), dial()
a.send(b"a"); b.send(b"b"); say(b.recv, 9); say(readable, a)
c = dial(); c.send(b"c"); say(c.recv, 9))")
              .out == "b'b';False;b'c';");
}

TEST_CASE("a connection is silent when the fault covers both of its ends") {
    CHECK(networked("{inject: peer-silent, address: '127.0.0.1:*', " + marked + "}", R"(
own = ("127.0.0.1", OWN)
listener = socket.create_server(own); a = socket.create_connection(own); b = listener.accept()[0]
mark("on"); b.send(b"b"); a.send(b"a"); say(readable, a); say(readable, b))")
              .out == "False;False;");
}

TEST_CASE("a silenced listener takes no connection, and its port is free once it is closed") {
    CHECK(networked("{inject: peer-silent, local: '*:${OWN}', " + marked + "}", R"(
own = ("127.0.0.1", OWN)
listener = socket.create_server(own); early = socket.create_connection(own)
mark("on")
queued = listener.accept()[0]; early.send(b"early"); say(readable, queued)
say(socket.create_connection, own, 0.1)
listener.close(); listener = socket.create_server(own)
say(socket.create_connection, own, 0.1)
mark("off"); say(queued.recv, 9)
socket.create_connection(own); say(readable, listener, 20))")
              .out == "False;timed out;timed out;b'early';True;");
}

TEST_CASE("a Unix peer is silent as if it were stopped, for a thread that is blocked too") {
    const std::string direction = GENERATE("both", "in");
    CHECK(networked("{inject: peer-silent, address: 'unix:peer.sock', direction: " + direction +
                        ", " + marked + "}",
                    R"(
c = dial("unix"); peer = c.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
thread = in_thread(say, c.recv, 9); await_sleep(thread, c)
mark("on"); c.send(b"x"); later = dial("unix"); later.send(b"y")
say(readable, later); say(thread.is_alive); say(c.getpeername)
say(lambda: c.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12) == peer)
say(logged, )" + std::string(direction == "in" ? "'x'" : "'log'") +
                        R"(); mark("off"); thread.join(); say(later.recv, 9))")
              .out == "False;True;peer.sock;True;" +
                          std::string(direction == "in" ? "True" : "[]") + ";b'x';b'y';");
}

TEST_CASE("datagrams to a silent peer vanish, and those of others still arrive") {
    const std::string direction = GENERATE("both", "in");
    CHECK(networked("{inject: peer-silent, direction: " + direction + ", " + the_peer + ", " +
                        marked + "}",
                    R"(
connected, loose = dial("udp"), socket.socket(type=socket.SOCK_DGRAM)
loose.bind(("127.0.0.1", OWN)); mark("on")
say(connected.send, b"one"); say(loose.sendto, b"two", PEER)
say(logged, )" + std::string(direction == "in" ? "'two'" : "'log'") +
                        R"(); say(readable, connected); say(readable, loose)
loose.sendto(b"own", ("127.0.0.1", OWN)); say(loose.recv, 9)
mark("off"); connected.send(b"3"); say(connected.recv, 9); loose.sendto(b"4", PEER); say(loose.recv, 9))")
              .out == "3;3;" + std::string(direction == "in" ? "True" : "[]") +
                          ";False;False;b'own';b'3';b'4';");
}

TEST_CASE("a batch of datagrams, as a name lookup sends it, vanishes as a whole") {
    CHECK(networked(silent, R"(
import array, ctypes
data = ctypes.create_string_buffer(b"abc"); piece = array.array("Q", [ctypes.addressof(data), 3])
batch = array.array("Q", [0, 0, piece.buffer_info()[0], 1, 0, 0, 0, 0] * 2)
u = dial("udp"); mark("on")
say(ctypes.CDLL(None).sendmmsg, u.fileno(), ctypes.c_void_p(batch.buffer_info()[0]), 2, 0)
say(batch[7::8].tolist); mark("off"); u.send(b"later"); say(u.recv, 9))")
              .out == "2;[3, 3];b'later';");
}

TEST_CASE("a peer that is down refuses datagrams and Unix connections, until it is back") {
    CHECK(networked("{inject: peer-down, " + the_peer + ", " + marked +
                        "}, {inject: peer-down, address: 'unix:*.sock', " + marked + "}",
                    R"(
u, old = dial("udp"), dial("unix"); mark("on")
say(u.send, b"x"); say(u.recv, 9); say(lambda: u.getpeername() == PEER)
say(old.recv, 9); say(dial, "unix")
mark("off"); u.send(b"y"); say(u.recv, 9); new = dial("unix"); new.send(b"z"); say(new.recv, 9))")
              .out == "1;ECONNREFUSED;True;ECONNRESET;ECONNREFUSED;b'y';b'z';");
}

TEST_CASE("a connection that is being made when the peer goes down is refused") {
    CHECK(networked("{inject: peer-down, address: '*:${OWN}', " + marked + "}", R"(
own = ("127.0.0.1", OWN)
listener = socket.create_server(own, backlog=0); first = socket.create_connection(own)
c = socket.socket(); thread = in_thread(say, c.connect, own); await_sleep(thread, c)
mark("on"); thread.join())")
              .out == "ECONNREFUSED;");
}

TEST_CASE("a hang on a silent peer names the peer, the missing timeout and the line") {
    const Networked run = networked("{inject: peer-silent, call: write, " + the_peer + "}",
                                    "c = dial()\nc.send(b'x')\nc.recv(1)", "timeout: 3s");
    CHECK(run.outcome == "\"hang\"");
    CHECK_THAT(run.ran.err, has("127.0.0.1:${PORT} has been silent since") &&
                                has("waits for it in recvfrom, and no timeout is set") &&
                                has("at t.py:4") && has("a peer can fall silent"));
}

TEST_CASE("a server that waits for a silent client is seen to keep the others waiting") {
    const Networked run = networked("{inject: peer-silent, call: accept}", R"(
listener = socket.create_server(("127.0.0.1", OWN))
listener.accept()[0].recv(1))",
                                    R"(timeout: 3s
ready: {port: '${OWN}'}
workload: /usr/bin/python3 -SB -c 'from peer import *; a, b = (socket.create_connection(("127.0.0.1", OWN)) for _ in "ab"); b.recv(1)'
)");
    CHECK(run.outcome == "\"hang\"");
    CHECK_THAT(run.ran.err, has("a client of 127.0.0.1:${OWN} has been silent") &&
                                has("other clients get no answer"));
}

TEST_CASE("a hang of a Go program on a silent peer names the goroutine's line") {
    const Workspace here;
    if (here.shell("go version").status != 0) return skip("Go is not installed");
    here.write("main.go", R"(package main
import "net"
func main() {
    listener, _ := net.Listen("tcp", "127.0.0.1:0")
    peer, _ := net.Dial("tcp", listener.Addr().String())
    peer.Read(make([]byte, 1))
})");
    REQUIRE(here.shell("CGO_ENABLED=0 GOCACHE=$PWD/cache go build -o app main.go").status == 0);
    const Ran ran = here.scenario(
        "{run: ./app, files: app, timeout: 2s, baseline: false, faults: [{inject: peer-silent}]}");
    CHECK_THAT(ran.err, has("a goroutine waits for the network at main.go:5 main.main"));
    CHECK_THAT(ran.err,
               has("a goroutine waits at main.go:5 main.main, in net.Dial") && !has("sys_linux"));
}

TEST_CASE("a network event that the program never meets is inconclusive") {
    const std::string name = GENERATE("peer-silent", "peer-slow, latency: 1s", "peer-down");
    const Networked run = networked("{inject: " + name + ", address: '*:1', " + marked + "}",
                                    R"(mark("on"); c = dial(); c.send(b"x"); say(c.recv, 1))");
    CHECK(run.out == "b'x';");
    CHECK(run.ran.status == 3);
    CHECK_THAT(run.ran.err, has("used no such connection"));
}

TEST_CASE("where the kernel cannot make a connect hang, the run is inconclusive") {
    const Networked run =
        networked("{inject: peer-silent, " + the_peer + "}", "dial()", "",
                  "confined setsockopt:2:" + std::to_string(IP_MINTTL) + "=ENOPROTOOPT");
    CHECK(run.ran.status == 3);
    CHECK_THAT(run.notes, has("its connect did not hang"));
}

TEST_CASE("an address matches on every descriptor that a socket had before it connected") {
    const std::string narrow = GENERATE("", "FAULTRUN_NARROW=0");
    CHECK(networked("{inject: EIO, call: write, times: forever, " + the_peer + "}", R"(
c = socket.socket(); os.dup2(c.fileno(), 40); go, wake = os.pipe()
if os.fork() == 0:
    os.dup2(40, 41); os.write(os.open("copied", os.O_CREAT | os.O_WRONLY), b"x")
    os.read(go, 1); say(os.write, 41, b"x"); os._exit(0)
while not os.path.exists("copied"): time.sleep(0.001)
c.connect(PEER); say(os.write, 40, b"x"); os.write(wake, b"x"); os.wait(); say(logged, "log"))",
                    "", narrow)
              .out == "EIO;EIO;[];");
}
