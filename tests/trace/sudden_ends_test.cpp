#include <string>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"

using faultrun::test::Ran;
using faultrun::test::skip;
using faultrun::test::Workspace;

namespace {

// In a new PID namespace the bystanders get the ids that wait statuses look like: 2 to 20 for
// signals, and 256 for exit status 1. The script prints how many of them are still there.
constexpr const char* beside_bystanders = R"(
ids=
stand_by() { sleep 1000 & ids="$ids $!"; }
while [ "${!:-0}" -lt 20 ]; do stand_by; done
while true & [ $! -lt 255 ]; do wait $!; done
stand_by
faultrun s.yaml --json
for id in $ids; do grep -q '^State:.[SRD]' /proc/$id/status || echo "$id was harmed" >> harm; done
echo $ids > ids
)";

}  // namespace

TEST_CASE("a death in clone, fork, exec or exit harms no bystander and leaves no orphan") {
    const int seed = GENERATE(1, 2, 3);
    const std::string fault = GENERATE("", "faults: [{inject: delay, for: 1ms, call: spawn}]");
    CAPTURE(seed, fault);
    const Workspace here;
    const std::string in_namespace = "unshare --map-root-user --pid --fork --mount-proc ";
    if (here.shell(in_namespace + "true").status != 0) return skip("no PID namespaces here");
    here.write("script", beside_bystanders);
    here.write("s.yaml", "run: [sudden_ends, '" + std::to_string(seed) +
                             "', '150']\nbaseline: false\n" + fault);

    const Ran ran = here.shell(in_namespace + "sh script");
    CHECK_THAT(here.read("ids"), has(" 9 ") && has(" 15 ") && has(" 256\n"));
    CHECK(here.read("harm").empty());
    CHECK(ran.run()["outcome"] == "survived");
    CHECK(here.read("reports/s/stdout.txt") == "no child is left\n");
}
