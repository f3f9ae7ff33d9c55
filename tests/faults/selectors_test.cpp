// The families `thread` and `list`, and `local`, on real processes.

#include "support.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

const std::string starters = R"(
def thread():
    t = threading.Thread()
    try: t.start()
    except RuntimeError: return "refused"
    t.join(); return "thread"
def fork():
    if os.fork() == 0: os._exit(0)
    os.wait(); return "fork"
signal.signal(signal.SIGUSR1, lambda *_: say(str, "signal"))
)";

}  // namespace

TEST_CASE("thread and spawn each count only their own clones") {
    const auto [fault, expected] = GENERATE(table<std::string, std::string>({
        {"EAGAIN, call: thread, nth: 2", "fork;thread;fork;refused;[];"},
        {"EAGAIN, call: spawn, nth: 2", "fork;thread;EAGAIN;thread;[];"},
        {"EAGAIN, call: [spawn, thread], times: forever", "EAGAIN;refused;EAGAIN;refused;[];"},
        {"EAGAIN, call: spawn, after: {call: thread}", "fork;thread;EAGAIN;thread;[];"},
        {"delay, for: 1ms, call: thread, nth: 2", "fork;thread;fork;thread;[];"},
        {"cancel, signal: USR1, call: thread, nth: 2", "fork;thread;fork;signal;thread;[];"},
        {"EIO, call: list, path: mnt", "fork;thread;fork;thread;EIO;"},
    }));
    INFO(fault);
    const Script ran = script("{inject: " + fault + "}", starters + R"(
say(fork); say(thread); say(fork); say(thread); say(os.listdir, "mnt"))");
    CHECK(ran.out == expected);
    CHECK(ran.notes == "[]");
    CHECK(ran.verdict == "pass");
}

TEST_CASE("list selects the reading of a folder") {
    const auto [fault, expected] = GENERATE(table<std::string, std::string>({
        {"mount-lost, call: list, path: mnt", "ENOTCONN;ENOTCONN;"},
        {"stale-handle, call: list, path: mnt", "ESTALE;[];"},
        {"delay, for: 1ms, call: list, path: mnt", "[];[];"},
        {"cancel, signal: USR1, call: list, path: mnt", "signal;[];[];"},
        {"EACCES, path: mnt, after: {call: list, path: mnt}", "[];EACCES;"},
    }));
    INFO(fault);
    const Script ran = script("{inject: " + fault + "}",
                              starters + "say(os.listdir, 'mnt'); say(os.listdir, 'mnt')");
    CHECK(ran.out == expected);
    CHECK(ran.verdict == "pass");
}

TEST_CASE("calls shows each clone under its family") {
    const Workspace folder;
    folder.write("t.py",
                 "import os, threading\nthreading.Thread().start()\n"
                 "if os.fork(): os.wait(); os.listdir()\n");
    folder.write("s.yaml", "run: " PYTHON " t.py\nfiles: t.py\n");
    const std::string rows =
        folder
            .shell("faultrun calls s.yaml | awk '$3 ~ /^(clone|getdents)/ { print $2 }' | sort -u")
            .out;
    CHECK(rows == "list\nspawn\nthread\n");
}

TEST_CASE("local selects a listener, its connections and waits on them") {
    const auto [listen, connect, local] = GENERATE(table<std::string, std::string, std::string>({
        {"AF_INET, ('127.0.0.1', port)", "AF_INET, ('127.0.0.1', port)", "127.0.0.1:${PORT}"},
        {"AF_INET, ('', port)", "AF_INET, ('127.0.0.1', port)", "localhost:${PORT}"},
        {"AF_INET, ('', port)", "AF_INET, ('127.0.0.1', port)", "0.0.0.0:${PORT}"},
        {"AF_INET6, ('::', port)", "AF_INET, ('127.0.0.1', port)", "127.0.0.1:${PORT}"},
        {"AF_UNIX, 's.sock'", "AF_UNIX, 's.sock'", "unix:s.sock"},
    }));
    INFO(listen << ' ' << local);
    const Workspace folder;
    if (listen.starts_with("AF_INET6") && !std::filesystem::exists("/proc/net/if_inet6"))
        return skip("this machine has no IPv6");
    folder.write("t.py",
                 "listen, connect = lambda: (" + listen + "), lambda: (" + connect + ")" + R"(
import errno, os, select
from socket import *
port = int(os.environ["PORT"])
def attempt(f, *args):
    try: f(*args); print("ok", end=";")
    except OSError as error: print(errno.errorcode[error.errno], end=";")
other = create_server(("127.0.0.1", 0)); caller = create_connection(other.getsockname())
server = socket(listen()[0])
if server.family == AF_INET6: server.setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, 0)
server.bind(listen()[1]); server.listen(); client = socket(connect()[0]); client.connect(connect()[1])
attempt(other.accept); attempt(server.accept); served = server.accept()[0]
attempt(client.send, b"x"); attempt(served.send, b"x")
attempt(select.select, [client], [], [], 0); attempt(select.select, [served], [], [], 0)
)");
    std::string faults;
    for (const std::string fault :
         {"EMFILE, call: accept", "ENOBUFS, call: write", "ENOMEM, call: wait"})
        faults.append("- {inject: ").append(fault).append(", local: '").append(local) += "'}\n";
    const Ran ran =
        folder.scenario("ports: [PORT]\nrun: " PYTHON
                        " t.py\nfiles: t.py\nbaseline: false\n"
                        "expect: {stdout: '^ok;EMFILE;ok;ENOBUFS;ok;ENOMEM;$'}\nfaults:\n" +
                        faults);
    INFO(ran.out << ran.err);
    CHECK(ran.status == 0);
}
