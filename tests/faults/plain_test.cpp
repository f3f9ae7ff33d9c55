// errno, short, delay and cancel, on real processes.

#include "support.hpp"

using namespace faultrun::test;

TEST_CASE("EPIPE raises SIGPIPE unless MSG_NOSIGNAL is given") {
    CHECK(script("{inject: EPIPE, kind: socket, times: 2}", R"(
signal.signal(signal.SIGPIPE, lambda *_: say(str, "signal")); a, b = socket.socketpair()
say(a.send, b"x", socket.MSG_NOSIGNAL); say(a.send, b"x"); say(a.send, b"x")
)")
              .out == "EPIPE;signal;EPIPE;1;");
}

TEST_CASE("a failed close frees the descriptor") {
    CHECK(script("{inject: EIO, call: close, path: a}",
                 "f = create('a'); say(os.close, f); say(os.close, f)")
              .out == "EIO;EBADF;");
}

TEST_CASE("a non-blocking connect fails through SO_ERROR") {
    const std::string error = GENERATE("ECONNREFUSED", "EHOSTUNREACH");
    CHECK(script("{inject: " + error + "}", R"(
server = socket.create_server(("127.0.0.1", 0)); a = socket.socket(); a.setblocking(False)
say(a.connect, server.getsockname()); select.select([], [a], [])
say(errno.errorcode.get, a.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
)")
              .out == "EINPROGRESS;" + error + ";");
}

TEST_CASE("edge-triggered epoll wakes again after a made-up EAGAIN or a short read") {
    const std::string code = R"(
r, w = os.pipe2(os.O_NONBLOCK); e = select.epoll(); e.register(r, select.EPOLLIN | select.EPOLLET)
os.write(w, b"abcd")
for _ in "12": e.poll(); say(os.read, r, 9)
)";
    CHECK(script("{inject: EAGAIN, call: read, kind: pipe}", code).out == "EAGAIN;b'abcd';");
    CHECK(script("{inject: short, call: read, kind: pipe}", code).out == "b'ab';b'cd';");
}

TEST_CASE("short really moves the first bytes of every form of write") {
    CHECK(script("{inject: short, call: write, kind: socket, bytes: 3, times: forever}", R"(
a, b = socket.socketpair(); f = create("f"); os.write(f, b"qrstuv")
say(os.write, a.fileno(), b"abcde"); say(os.writev, a.fileno(), [b"fg", b"hij"])
say(a.sendmsg, [b"k", b"", b"lmnop"]); say(os.sendfile, a.fileno(), f, 0, 6); say(b.recv, 99)
)")
              .out == "3;3;3;3;b'abcfghklmqrs';");
}

TEST_CASE("short leaves the caller's iovec as it was") {
    CHECK(script("{inject: short, path: f}", R"(
import ctypes
data = ctypes.create_string_buffer(8); vector = (ctypes.c_size_t * 2)(ctypes.addressof(data), 8)
say(ctypes.CDLL(None).writev, create("f"), vector, 1); say(int, vector[1])
)")
              .out == "4;8;");
}

TEST_CASE("during a delay other threads run on, and SIGTERM ends it") {
    const Script ran = script("{inject: delay, for: forever, path: f}", R"(
def other():
    while "poll" not in open(f"/proc/self/task/{os.getpid()}/wchan").read(): pass
    say(os.path.getsize, "f"); os.kill(os.getpid(), signal.SIGTERM)
f = create("f"); threading.Thread(target=other).start(); say(os.write, f, b"x")
)");
    CHECK(ran.out == "0;");
    CHECK_THAT(ran.exit, has("SIGTERM"));
}

TEST_CASE("cancel signals the processes that its target names") {
    const auto [target, expected] =
        GENERATE(table<std::string, std::string>({{"process", "1;0;0;"},
                                                  {"thread", "1;0;0;"},
                                                  {"parent", "0;1;0;"},
                                                  {"root", "0;0;1;"},
                                                  {"group", "1;1;1;"}}));
    CHECK(script("{inject: cancel, signal: USR1, path: f, target: " + target + "}", R"(
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
if os.fork() or os.fork(): os.wait()
else: os.write(create("f"), b"x")
say(len, signal.sigpending())
)")
              .out == expected);
}

TEST_CASE("a signal for the process goes to its main thread, whoever made the call") {
    CHECK(script("{inject: cancel, signal: USR1, path: f}", R"(
import ctypes
signal.signal(signal.SIGUSR1, lambda *_: None)
def other():
    while "pipe" not in open(f"/proc/self/task/{os.getpid()}/wchan").read(): pass
    os.write(create("f"), b"x")
r, w = os.pipe(); libc = ctypes.CDLL(None); threading.Thread(target=other).start()
say(libc.read, r, ctypes.create_string_buffer(1), 1)
)")
              .out == "-1;");
}
