// The examples that test Debian's Redis, nginx and PostgreSQL.

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

namespace faultrun::test {
namespace {

void check_example(const std::string& name, const std::string& program) {
    const Workspace here;
    if (here.shell("command -v " + program).status != 0) return skip(program + " is not installed");
    const Ran ran = here.shell("faultrun \"$SOURCE_DIR/docs/examples/servers/" + name + ".yaml\"");
    INFO(ran.out << ran.err);
    CHECK(ran.status == 0);
}

TEST_CASE("Redis keeps what it acknowledged when it is killed") {
    check_example("redis-killed", "redis-server");
}

TEST_CASE("nginx keeps what it accepted when it is killed") {
    check_example("nginx-killed", "/usr/sbin/nginx");
}

TEST_CASE("PostgreSQL keeps its commits when it is killed, unless they are asynchronous") {
    check_example(GENERATE("postgres-killed", "postgres-asynchronous-commit"),
                  "/usr/lib/postgresql/15/bin/postgres");
}

}  // namespace
}  // namespace faultrun::test
