// fd-limit, against a program that leaks descriptors until it reaches its limit.

#include "support.hpp"

using namespace faultrun::test;

namespace {

const std::string limit_between_marks =
    "{inject: fd-limit, after: {call: mkdir, path: go}, until: {call: mkdir, path: back}}";

const std::string limit_helpers = R"(
import fcntl, resource
NOFILE = resource.RLIMIT_NOFILE; usual = resource.getrlimit(NOFILE)
def null(): return os.open("/dev/null", os.O_RDONLY)
def asleep(thread, where):
    while where not in open(f"/proc/self/task/{thread.native_id}/wchan").read(): pass
def start(f, *args): t = threading.Thread(target=f, args=args); t.start(); return t
)";

const std::string injected_limit = R"(
def reach(): libc.mkdir(b"go", 0o777)
def lift(): libc.mkdir(b"back", 0o777)
import ctypes; libc = ctypes.CDLL(None)
)";

const std::string real_limit = R"(
leaked = []
def reach():
    resource.setrlimit(NOFILE, (128, usual[1]))
    try:
        while True: leaked.append(null())
    except OSError: pass
def lift():
    for fd in leaked: os.close(fd)
    if resource.getrlimit(NOFILE)[0] == 128: resource.setrlimit(NOFILE, usual)
)";

}  // namespace

TEST_CASE("fd-limit does what a real limit does") {
    const auto [name, code, expected] = GENERATE(table<std::string, std::string, std::string>({
        {"each call that makes a descriptor", R"(
hole = null(); server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname()); os.close(hole)
before = os.listdir("/proc/self/fd"); reach()
for call in (null, socket.socket, server.accept, os.pipe, socket.socketpair, select.epoll,
             lambda: os.dup(0), lambda: os.eventfd(0), lambda: fcntl.fcntl(0, fcntl.F_DUPFD, 10),
             lambda: os.open("missing", 0)): attempt(call)
attempt(os.dup2, 1, 0); attempt(client.send, b"x"); lift()
say(lambda: (os.listdir("/proc/self/fd"), resource.getrlimit(NOFILE)) == (before, usual))
say(lambda: server.accept()[0].recv(1)))",
         "EMFILE;EMFILE;EMFILE;EMFILE;EMFILE;EMFILE;EMFILE;EMFILE;EMFILE;EMFILE;ok;ok;True;b'x';"},
        {"a close frees one number", R"(
low, high = null(), os.dup2(0, 40); reach()
os.close(high); attempt(os.pipe); attempt(null); attempt(null); os.close(low); attempt(null))",
         "EMFILE;ok;EMFILE;ok;"},
        {"dup2 to a high number", "reach(); attempt(os.dup2, 0, 100); attempt(null)", "ok;EMFILE;"},
        {"SCM_RIGHTS", R"(
a, b = socket.socketpair(); socket.send_fds(a, [b"x"], [0]); reach()
say(lambda: socket.recv_fds(b, 1, 1)[:3] == (b"x", [], socket.MSG_CTRUNC)))",
         "True;"},
        {"children", R"(
r, w = os.pipe(); reach()
if os.fork() == 0: attempt(null); os.execv("/bin/echo", ["echo", "-n", "exec;"])
os.wait())",
         "EMFILE;exec;"},
        {"threads, one of them in a long poll", R"(
import ctypes
r, w = os.pipe(); polled = (ctypes.c_int * 120)(r, select.POLLIN, *[-1, 0] * 59)
poll = ctypes.CDLL(None).poll; t = start(say, poll, polled, 60, 60000); asleep(t, "poll")
reach(); start(attempt, null).join(); os.write(w, b"x"); t.join())",
         "EMFILE;1;"},
        {"a new poll of a long list", R"(
import ctypes
poll = ctypes.CDLL(None).poll; reach(); say(poll, (ctypes.c_int * 120)(*[-1, 0] * 60), 60, 0)
attempt(null))",
         "0;EMFILE;"},
        {"the program raises its limit", R"(
reach(); attempt(null); resource.setrlimit(NOFILE, (200, usual[1])); attempt(null); lift()
say(lambda: resource.getrlimit(NOFILE)[0]))",
         "EMFILE;ok;200;"},
        {"the program has given up root", R"(
if os.geteuid() == 0: os.setuid(65534)
reach(); attempt(null); lift(); attempt(null))",
         "EMFILE;ok;"},
    }));
    INFO(name);
    CHECK(script("", limit_helpers + real_limit + code).out == expected);
    const Script injected = script(limit_between_marks, limit_helpers + injected_limit + code);
    CHECK(injected.out == expected);
    CHECK(injected.verdict == "pass");
}

TEST_CASE("fd-limit at a call limits that process, and its end frees the children too") {
    CHECK(script("{inject: fd-limit, path: f, until: {call: mkdir}}", R"(
r, w = os.pipe(); r2, w2 = os.pipe()
if os.fork() == 0:
    attempt(create, "f")
    if os.fork() == 0: attempt(os.pipe); os.write(w, b"x"); os.read(r2, 1); attempt(os.pipe)
    else: os.wait()
    os._exit(0)
os.read(r, 1); attempt(os.pipe); mark("back"); os.write(w2, b"x"); os.wait()
)")
              .out == "EMFILE;EMFILE;ok;ok;");
}

TEST_CASE("other events work in a process that is at its limit") {
    const std::string then = ", after: {call: mkdir, path: then}}, ";
    CHECK(script("{inject: stale-handle, path: mnt" + then + "{inject: reader-gone, kind: pipe" +
                     then + "{inject: peer-reset, local: '127.0.0.1:*'" + then +
                     limit_between_marks,
                 R"(
f = create("mnt/a"); r, w = os.pipe(); server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname()); mark("go"); mark("then")
for fd in f, w, client.fileno(): say(os.write, fd, b"x")
attempt(os.dup, 0)
)")
              .out == "ESTALE;EPIPE;ECONNRESET;EMFILE;");
}

TEST_CASE("a limit that no call meets is inconclusive") {
    const auto [fault, code] = GENERATE(table<std::string, std::string>({
        {limit_between_marks, "mark('go'); mark('back'); create('f')"},
        {limit_between_marks, "f = create('f'); mark('go'); os.close(f); create('f')"},
        {"{inject: fd-limit, call: mkdir}", "mark('go')"},
    }));
    INFO(code);
    const Script ran = script(fault, code);
    CHECK(ran.outcome == "survived");
    CHECK(ran.verdict == "inconclusive");
}
