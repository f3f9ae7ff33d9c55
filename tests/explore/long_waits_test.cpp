// explore lets the clock go to the horizon before it calls anything a hang.

#include "explore/searches.hpp"

using namespace faultrun::test;

namespace {

Ran explore_script(const Workspace& here, const std::string& after_failure) {
    here.write("s.yaml", "run: echo x > out || { " + after_failure + "; }");
    return run_explore(here, "s.yaml --only 'inject=EIO call=write'");
}

}  // namespace

TEST_CASE("a program that gives up after ten minutes is no finding, and the summary says so") {
    const Workspace here;
    const Ran ran = explore_script(here, "sleep 600; exit 1");
    CHECK(ran.status == 0);
    const Json cell = ran.summary()["explore"]["grid"].at(0);
    CHECK(cell["outcome"] == "clean-failure");
    CHECK(cell.at("ended_after").get<double>() == Approx(615).margin(15));
    CHECK_THAT(ran.err, has("clean-failure after 10 min"));
}

TEST_CASE("one that never gives up is a hang, and its scenario keeps the clock") {
    const Workspace here;
    const Ran ran = explore_script(here, "while sleep 700; do :; done");
    REQUIRE(ran.status == 1);
    CHECK(ran.run()["outcome"] == "hang");
    CHECK_THAT(ran.run()["story"].dump(), has("still waiting after 1 h"));
    CHECK_THAT(replay_of(here, ran.run()), has("clock: skip"));
    check_replays(here, ran);
}

TEST_CASE("a crash that follows a long wait is found") {
    const Workspace here;
    const Ran ran = explore_script(here, "sleep 600; kill -SEGV $$");
    REQUIRE(ran.status == 1);
    CHECK(ran.run()["outcome"] == "crash");
    check_replays(here, ran);
}

TEST_CASE("a wait that only the kernel's TCP timeout ends is a hang") {
    const Workspace here;
    here.write("s.yaml", R"(
ports: [DB]
services: {db: {run: [served, serve, '${DB}'], ready: {port: '${DB}'}}}
run: [served, ask, '${DB}']
)");
    const Ran ran = run_explore(here, "s.yaml --only 'inject=peer-silent call=connect'");
    REQUIRE(ran.status == 1);
    CHECK(ran.run()["outcome"] == "hang");
    CHECK_THAT(replay_of(here, ran.run()), has("horizon: 2m"));
}
