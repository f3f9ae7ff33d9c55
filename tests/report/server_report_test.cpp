// The reports of real runs with a server, a service and a recovery.

#include <filesystem>
#include <pugixml.hpp>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "sys/text.hpp"

using namespace faultrun;
using test::Json;
using test::Ran;
using test::Workspace;

namespace {

constexpr const char* with_token = "MY_TOKEN=k3Jx9QpLm2Vw8RtYb4Nc ";

// The server is killed in mid-request, and will not start beside its old lock file. Each part
// prints awkward text and a secret.
void write_locked_server(const Workspace& here) {
    here.write(
        "say",
        R"(printf '<script>%s</script> ]]> \033[31m \377\n::error::%s ##[x]\n' $1 $MY_TOKEN)");
    here.write("server.py", R"(import os, socket
os.system("sh say server")
open("lock", "x")
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    with listener.accept()[0] as client:
        client.sendall(b"ok")
)");
    here.write("ask.py", R"(import os, socket
exit(socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))).recv(2) != b"ok")
)");
    here.write("s.yaml", R"(name: locked
files: [say, server.py, ask.py]
ports: [PORT]
services:
  db: {run: 'sh say db; exec sleep 600', ready: {output: error}}
run: [python3, -S, server.py]
ready: {port: '${PORT}'}
workload: sh say workload; python3 -S ask.py
recover: true
baseline: false
faults: [{inject: cancel, signal: SIGKILL, call: write, kind: socket}]
)");
}

}  // namespace

TEST_CASE("server report: every format has the workload, the services and the recovery, as text") {
    const Workspace here;
    write_locked_server(here);
    const Ran ran = here.shell(std::string(with_token) +
                               "GITHUB_ACTIONS=true GITHUB_WORKSPACE=$PWD "
                               "GITHUB_STEP_SUMMARY=$PWD/step.md faultrun s.yaml");
    INFO(ran.out << ran.err);
    const Json report = Json::parse(here.read("reports/locked/report.json"));
    REQUIRE(report["outcome"] == "unrecoverable");
    CHECK(report["workload"]["exit"]["code"] == 1);
    CHECK(report["services"][0]["name"] == "db");
    CHECK(report["recovery"]["exceptions"][0]["type"] == "FileExistsError");
    CHECK(report["recovery"]["exceptions"][0]["time"] > report["seconds"]);

    CHECK_THAT(ran.out, has("the recovery ended before it was ready") && has("server.py:3") &&
                            has("file=server.py,line=3") && !has("\x1b") && !has("##[x]"));
    CHECK_THAT(here.read("step.md"), has("workload: ended with exit 1"));
    const std::string page = here.read("reports/index.html");
    CHECK_THAT(page, has("&lt;script&gt;db") && has("&lt;script&gt;workload") && !has("<script") &&
                         has(">recovery 1:1</th>") && has(">db</th>") && has(">workload</th>"));
    pugi::xml_document junit;
    REQUIRE(junit.load_string(here.read("reports/junit.xml").c_str()));
    CHECK_THAT(junit.select_node("//system-out").node().text().get(),
               has("==> service.db.output.txt <==\n<script>db"));
    CHECK(here.shell("grep -r k3Jx9 reports step.md").status == 1);

    here.shell("faultrun merge reports --out merged");
    for (const std::string file : {"workload.stdout", "recovery.stdout", "service.db.output"})
        CHECK_THAT(here.read("merged/locked/" + file + ".txt"), has("\xff\n::error::${MY_TOKEN}"));
    CHECK(Json::parse(here.read("merged/locked/report.json"))["recovery"] == report["recovery"]);
    // JSON cannot hold a byte that is not UTF-8.
    CHECK(sys::replaced(here.read("merged/index.html"), "\ufffd", "\\xff") ==
          sys::replaced(page, "replay reports/", "replay merged/"));

    // The next report of that name takes the old one's files away.
    const Json plain = here.scenario("name: locked\nrun: 'true'\n").run();
    for (const char* key : {"workload", "services", "recovery"}) CHECK_FALSE(plain.contains(key));
    CHECK_FALSE(std::filesystem::exists(here.path() / "reports/locked/service.db.output.txt"));
}

TEST_CASE("server report: an error keeps the service's output, and no file of the user's is lost") {
    const Workspace here;
    const std::string yaml =
        "run: 'true'\nservices: {db: {run: 'echo full; exit 3', ready: {output: up}}}\n";
    here.scenario("run: 'true'\n");
    here.write("reports/s/service.db.output.txt", "mine");
    const Json run = here.scenario(yaml).run();
    CHECK(run["verdict"] == "error");
    CHECK(here.read(run["report"].get<std::string>() + "/service.db.output.txt") == "full\n");
    CHECK(here.read("reports/s/service.db.output.txt") == "mine");
}

TEST_CASE("server report: an idle server with no workload gets a hint, whatever the verdict") {
    const Workspace here;
    here.write("idle.py", R"(import select, socket, sys
others = [end for _ in range(3) for end in socket.socketpair()]
how = sys.argv[1]
listener = socket.create_server("s", family=socket.AF_UNIX) if how == "select" else socket.create_server(("127.0.0.1", 0))
if how == "accept":
    listener.accept()
if how == "select":
    select.select(others + [listener], [], [])
poller = select.epoll()
for end in others + [listener] * (how == "epoll"):
    poller.register(end, select.EPOLLIN)
poller.poll()
)");
    const std::string idle =
        "files: [idle.py]\ntimeout: 2s\nbaseline: false\nrun: python3 -S idle.py ";
    here.write("accept.yaml", idle + "accept\nexpect: {outcome: hang}\n");
    here.write("select.yaml", idle + "select\n");
    here.write("epoll.yaml", idle + "epoll\nfaults: [{inject: EIO, path: never}]\n");
    here.write("no-listener.yaml", idle + "none\n");
    const Ran ran = here.shell("faultrun *.yaml --jobs 4 | grep -c 'hint .*`workload`'");
    CHECK(ran.out == "3\n");
    CHECK_THAT(here.read("reports/no-listener/report.json"), has("hang") && !has("`workload`"));
}
