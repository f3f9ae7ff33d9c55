// What reports hide of the environment, and what they leave alone.

#include "support/catch.hpp"
#include "support/faultrun.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

TEST_CASE("a credential that begins with a slash is masked, unless it is a file's path") {
    const Workspace here;
    here.write("id.pem", "");
    here.write("s.yaml", R"(
run: echo "$API_KEY $KEY_FILE"; echo "bad $API_KEY" >&2
expect: {check: 'echo "$API_KEY"; false'}
)");
    const Ran ran = here.shell("API_KEY=/wJalr/K7MDENG+b KEY_FILE=$PWD/id.pem faultrun s.yaml");
    CHECK_THAT(ran.out, has("${API_KEY}") && !has("wJalr"));
    CHECK(here.shell("grep -rl wJalr reports").out.empty());
    CHECK_THAT(here.read("reports/s/stdout.txt"), has("${API_KEY} /") && has("/id.pem"));
}

TEST_CASE("a variable that holds faultrun's own words changes no report") {
    const Workspace here;
    here.write("s.yaml", R"(
run: echo x > out 2>/dev/null || exit 1 # $A $B $C
faults: [{inject: disk-full, path: .}]
expect: {outcome: survived}
)");
    const auto words = [&](const std::string& variables) {
        const Json run = here.shell(variables + " faultrun s.yaml --json").run();
        return Json{run["headline"],
                    run["baseline"]["outcome"],
                    run["signature"],
                    run["faults"],
                    run["story"][0],
                    run["timeline"][0]["text"],
                    run["injections"][0]["result"]};
    };
    const Json plain = words("");
    CHECK(plain[0] == "clean-failure, expected survived");
    CHECK(words("X=clean-failure Y='expected survived' A=survived B=disk-full C=ENOSPC") == plain);
}

TEST_CASE("the same words are masked where the user or the program said them") {
    const Workspace here;
    here.write("s.yaml", R"(
run: 'true'
expect: {stdout: '${X}', check: 'echo "$X $LONG_NAME_OF_IT"'}
)");
    const Json run =
        here.shell(
                "X=clean-failure LONG_NAME_OF_IT=a-rather-long-value Y=LONG_NAME_OF_IT "
                "faultrun s.yaml --json")
            .run();
    CHECK(run["headline"] == "survived, but stdout has no '${X}'");
    CHECK(run["check"]["said"] == "${X} ${LONG_NAME_OF_IT}");
}
