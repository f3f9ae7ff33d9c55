// `peer-slow`, lost replies, and what `delay` is not. No test here puts an upper limit on a time.

#include "network.hpp"

using namespace faultrun::test;

namespace {

std::string slow(const std::string& latency, const std::string& where = "address: '*:${PORT}'") {
    return "{inject: peer-slow, latency: " + latency + ", " + where + ", " + marked + "}";
}

}  // namespace

TEST_CASE("a slow peer's data is late, whole and in order") {
    const std::string prefix = GENERATE("", "confined docker");
    CHECK(networked(slow("50ms"), R"(
c = dial(); names = c.getsockname(), c.getpeername()
c.send(b"early"); readable(c, 20); mark("on"); say(c.recv, 9, socket.MSG_DONTWAIT)
say(lambda: timed(lambda: (c.send(b"x"), c.recv(1))) >= 0.05)
say(lambda: names == (c.getsockname(), c.getpeername()))
data = b"".join(b"%9d" % i for i in range(700000))
in_thread(lambda: (c.sendall(data), c.shutdown(socket.SHUT_WR)))
say(lambda: c.makefile("rb").read() == data))",
                    "", prefix)
              .out == "b'early';True;True;True;");
}

TEST_CASE("while a peer is slow, it gets the request and the program's timeouts fire") {
    CHECK(networked(slow("1h"), R"(
import struct
c = dial(); c.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 50000))
mark("on"); c.send(b"x"); say(logged, "x"); say(c.recv, 1)
say(socket.create_connection, PEER, 0.05))")
              .out == "True;EAGAIN;timed out;");
}

TEST_CASE("what is held when the slowness ends keeps its time, and its order") {
    CHECK(networked(slow("300ms"), R"(
c = dial(); mark("on"); began = time.monotonic()
c.send(b"a"); say(logged, "a"); mark("off"); c.send(b"b")
say(c.recv, 1); say(lambda: time.monotonic() - began >= 0.3); say(c.recv, 1))")
              .out == "True;b'a';True;b'b';");
}

TEST_CASE("a slow peer's part of a handshake is late, and so is its refusal") {
    const std::string timeout = GENERATE("None", "20");
    CHECK(networked(slow("50ms", "address: '127.0.0.1:*'"), R"(
mark("on"); c = socket.socket(); c.settimeout()" + timeout + R"()
say(lambda: timed(c.connect, PEER) >= 0.05); say(lambda: c.getpeername() == PEER)
say(lambda: timed(lambda: (c.send(b"x"), c.recv(1))) >= 0.05)
nobody = socket.socket(); nobody.settimeout(c.gettimeout())
say(lambda: timed(say, nobody.connect, ("127.0.0.1", OWN)) >= 0.05))")
              .out == "True;True;True;ECONNREFUSED;True;");
}

TEST_CASE("a server accepts a slow client late, under the client's own address") {
    CHECK(networked(slow("50ms", "local: '*:${OWN}'"), R"(
own = ("127.0.0.1", OWN); listener = socket.create_server(own); found = []
thread = in_thread(lambda: found.extend(listener.accept())); await_sleep(thread, listener)
mark("on"); began = time.monotonic()
client = socket.create_connection(own); client.send(b"x"); thread.join()
say(lambda: time.monotonic() - began >= 0.05)
say(lambda: found[1] == client.getsockname() == found[0].getpeername())
say(lambda: listener.getsockname() == own == found[0].getsockname())
say(found[0].recv, 1); found[0].send(b"y"); say(client.recv, 1)
listener.close(); say(socket.create_connection, own))")
              .out == "True;True;True;b'x';b'y';ECONNREFUSED;");
}

TEST_CASE("a slow Unix peer passes descriptors, and a slow UDP peer answers late") {
    CHECK(networked(slow("50ms", "address: 'unix:peer.sock'") + ", " + slow("50ms"), R"(
mark("on"); c = dial("unix"); began = time.monotonic()
socket.send_fds(c, [b"x"], [1]); os.write(socket.recv_fds(c, 1, 1)[1][0], b"passed;")
say(lambda: time.monotonic() - began >= 0.05)
u = dial("udp"); say(lambda: timed(lambda: (u.send(b"x"), u.recv(1))) >= 0.05))")
              .out == "passed;True;True;");
}

TEST_CASE("a program that waits for late data at the timeout is not hung") {
    const std::string code =
        GENERATE("c = dial(); mark('on'); c.send(b'x'); c.recv(1)", "mark('on'); dial()");
    CHECK(networked(slow("1h"), code, "timeout: 2s").outcome == "\"timeout\"");
}

TEST_CASE("a connection keeps its addresses through one fault after another") {
    CHECK(networked(slow("1ms") + ", {inject: peer-slow, latency: 50ms, address: '*:${PORT}', "
                                  "after: {call: mkdir, path: again}}",
                    R"(
c = dial(); mark("on"); mark("off"); mark("again")
say(lambda: timed(lambda: (c.send(b"x"), c.recv(1))) >= 0.05); say(lambda: c.getpeername() == PEER))")
              .out == "True;True;");
}

TEST_CASE("what the program sent to a slow peer just before its end arrives") {
    CHECK(networked(slow("1h"), R"(c = dial(); mark("on"); c.send(b"bye"); os._exit(0))",
                    "expect: {check: '/usr/bin/python3 -SB -c \"from peer import *; "
                    "assert logged(''bye'') == ''True''\"'}")
              .outcome == "\"survived\"");
}

TEST_CASE("a reply is lost only once the peer has acted, and no reply means no test") {
    const std::string kind = GENERATE("tcp", "unix");
    const std::string lose = "{inject: peer-reset, unread: drop, call: write, kind: socket}";
    CHECK(networked(lose, "c = dial('" + kind + R"(')
c.send(b"request"); say(c.recv, 9); say(c.recv, 9); say(logged, "request"))")
              .out == "ECONNRESET;b'';True;");
    const Networked unanswered = networked(lose, "dial('" + kind + "').send(b'x')");
    CHECK(unanswered.ran.status == 3);
    CHECK_THAT(unanswered.ran.err, has("no reply came"));
}

TEST_CASE("delay on a non-blocking socket gets a note") {
    const bool blocks = GENERATE(false, true);
    const Networked run = networked("{inject: delay, for: 1ms, call: write, kind: socket}",
                                    std::string("c = dial(); c.setblocking(") +
                                        (blocks ? "True" : "False") + "); c.send(b'x')");
    CHECK((run.notes.find("peer-slow or peer-silent") != std::string::npos) == !blocks);
}
