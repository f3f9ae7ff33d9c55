// The keys for servers, services and recovery, read and written out.

#include <cerrno>

#include "model/fault_traits.hpp"
#include "scenario/support.hpp"
#include "scenario/write.hpp"

namespace faultrun::scenario::test {

namespace {

constexpr const char* server_text = R"(
ports: [PORT, DB]
env: {URL: 'db://localhost:${DB:-1}', MODE: outer}
services:
  web: {RUN: serve $PORT, Ready: {Check: probe}}
  db:
    run: [db, '${PORT}', '${MODE}', '${SECRET}']
    env: {PORT: '${DB}', MODE: '${MODE}-inner'}
    ready: {port: '${PORT}'}
    stop: INT
    user: postgres
run: [app, '${URL}']
ready: {output: 'on ${PORT}'}
workload: load ${PORT}
stop: QUIT
recover: [app, --repair, '${PORT}']
user: nobody
faults:
  - {inject: service-down, service: db, for: 1s, after: {local: 'LOCALHOST:${PORT}'}}
  - {inject: cancel, kill_after: 2s, address: '*:${DB}', nth: each, during: recover}
)";

void check_server_keys(const Scenario& it) {
    CHECK(it.ports == Argv{"PORT", "DB"});
    CHECK(it.services ==
          std::vector<Service>{{"web", ShellCommand{"serve $PORT"}, {.check = "probe"}},
                               {"db",
                                Argv{"db", "${DB}", "outer-inner", "hunter2"},
                                {.port = "${DB}"},
                                SIGINT,
                                {{"PORT", "${DB}"}, {"MODE", "outer-inner"}},
                                "postgres"}});
    CHECK(it.run == CommandLine(Argv{"app", "db://localhost:${DB}"}));
    CHECK(it.ready == Readiness{.output = "on ${PORT}"});
    CHECK(it.workload == "load ${PORT}");
    CHECK(it.stop == SIGQUIT);
    CHECK(it.recover == Recovery(Argv{"app", "--repair", "${PORT}"}));
    CHECK(it.user == "nobody");
    const Fault& down = it.faults.at(0);
    CHECK(down.effect == Effect(ServiceDown{"db", SIGKILL}));
    CHECK(down.timing.duration == std::chrono::seconds(1));
    CHECK(std::get<CallTrigger>(down.timing.after.value()).selector.local == "localhost:${PORT}");
    CHECK(it.faults.at(1).text == "cancel kill_after=2s address=*:${DB} nth=each during=recover");
    CHECK(it.faults.at(1).timing == Timing{.each = true, .during = Phase::recover});
}

}  // namespace

TEST_CASE("a server's keys load, with each port left as a reference") {
    Scenario scenario = load(server_text);
    check_server_keys(scenario);
    check_server_keys(load(to_yaml(scenario)));

    scenario.services[1].user = "other";
    CHECK_THAT(to_yaml(scenario), has("user: other") && has("${SECRET}") && !has("hunter2"));
}

TEST_CASE("a port that was put there by code is written as a reference") {
    Scenario scenario = load("run: a\nports: PORT\nsetup: echo $${PORT}");
    Fault fault = default_fault(Errno{ECONNREFUSED});
    fault.selector.address = "127.0.0.1:${PORT}";
    scenario.faults.push_back(fault);
    scenario.services.push_back({"db", Argv{"db", "${PORT}", "${plain}", "$${PORT}"}});
    CHECK(fault_text(fault) == "ECONNREFUSED address=127.0.0.1:${PORT}");
    const std::string text = to_yaml(scenario);
    CHECK_THAT(text, has("127.0.0.1:${PORT}"));
    const Scenario again = load(text);
    CHECK(same(again.faults.at(0), fault));
    CHECK(again.services == scenario.services);
    CHECK(again.setup == scenario.setup);
}

TEST_CASE("recover is a command unless it says true or false") {
    const auto all = load_all("run: a\nmatrix: {R: [yes, false, fsck]}\nrecover: ${R}");
    CHECK(all.at(0).recover == Recovery(RunAgain{}));
    CHECK(!all.at(1).recover);
    CHECK(all.at(2).recover == Recovery(ShellCommand{"${R}"}));
}

TEST_CASE("with 'for', an errno hits every call, and a delay is as long") {
    CHECK(parse_inject("EIO for=1s").timing.times == unlimited);
    CHECK(parse_inject("short for=1s").timing.times == unlimited);
    CHECK(parse_inject("EIO for=1s times=1").timing.times == 1);
    CHECK(parse_inject("cancel for=1s").timing.times == 1);
    const Fault delay = parse_inject("delay for=1s until.time=5s");
    CHECK(delay.effect == Effect(Delay{std::chrono::seconds(1)}));
    CHECK(!delay.timing.duration);

    Fault once = default_fault(Errno{EIO});
    once.timing.duration = std::chrono::seconds(1);
    CHECK(fault_text(once) == "EIO for=1s times=1");
}

}  // namespace faultrun::scenario::test
