// `for`, `kill_after` and `service-down`, on real processes.

#include "support.hpp"

using namespace faultrun::test;

TEST_CASE("for ends a fault that long after it began") {
    const auto [fault, expected] = GENERATE(table<std::string, std::string>({
        {"EIO, call: write", "EIO"},
        {"short, call: write", "4096"},
        {"mount-lost, call: write", "ENOTCONN"},
        {"disk-full", "ENOSPC"},
        {"fd-limit, call: write", "EMFILE"},
    }));
    INFO(fault);
    // The program first lets more than the fault's time go by.
    const Script ran = script("{inject: " + fault + ", path: mnt, for: 300ms}", R"(
def step():
    try: f = create("mnt/a")
    except OSError as error: return errno.errorcode[error.errno]
    try: count = os.write(f, bytes(8192)); os.close(os.dup(f)); return count
    except OSError as error: return errno.errorcode[error.errno]
    finally: os.close(f)
time.sleep(0.3); start = time.monotonic(); say(step)
while step() != 8192: time.sleep(0.01)
say(lambda: time.monotonic() - start >= 0.3)
)");
    CHECK(ran.out == expected + ";True;");
    CHECK(ran.verdict == "pass");
}

TEST_CASE("kill_after kills a program that stays, and that is no crash") {
    const std::string target = GENERATE("process", "thread", "root", "group");
    const Script ran =
        script("{inject: cancel, call: mkdir, kill_after: 50ms, target: " + target + "}",
               "signal.signal(signal.SIGTERM, signal.SIG_IGN); mark('go')\n"
               "threading.Event().wait()");
    CHECK_THAT(ran.exit, has("SIGKILL"));
    CHECK(ran.outcome == "clean-failure");
}

TEST_CASE("kill_after spares a process that ends in time") {
    const auto [wait, code] = GENERATE(table<std::string, std::string>({
        {"1h", "mark('go')"},
        {"300ms", "os.fork() or mark('go'); os.wait(); time.sleep(0.4)"},
    }));
    const Script ran = script("{inject: cancel, call: mkdir, kill_after: " + wait + "}",
                              "signal.signal(signal.SIGTERM, lambda *_: os._exit(0))\n" + code);
    CHECK(ran.outcome == "survived");
    CHECK(ran.verdict == "pass");
}

TEST_CASE("service-down counts only if the program then uses a connection") {
    const auto [code, verdict] = GENERATE(table<std::string, std::string>({
        {"s = connect(); os.mkdir('go'); s.recv(1)", "pass"},
        {"os.mkdir('go'); socket.socket().connect_ex(address)", "pass"},
        {"s = connect(); os.mkdir('go'); a, b = socket.socketpair(); a.send(b'x')", "inconclusive"},
    }));
    INFO(code);
    const Workspace folder;
    const std::string start =
        "import os, signal, socket\naddress = '127.0.0.1', int(os.environ['PORT'])\n";
    folder.write("service.py", start + "s = socket.create_server(address); signal.pause()\n");
    folder.write("t.py", start + "def connect(): return socket.create_connection(address)\ntry: " +
                             code + "\nexcept ConnectionError: pass\n");
    const Ran ran =
        folder.scenario("ports: [PORT]\nrun: " PYTHON
                        " t.py\nfiles: [t.py, service.py]\nbaseline: false\n"
                        "services: {db: {run: " PYTHON
                        " service.py, ready: {port: '${PORT}'}}}\n"
                        "faults: [{inject: service-down, service: db, after: {call: mkdir}}]\n");
    INFO(ran.out << ran.err);
    CHECK(ran.run().at("verdict") == verdict);
}
