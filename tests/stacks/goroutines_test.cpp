#include <fmt/core.h>

#include <filesystem>

#include "stacks/unwinder.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"
#include "tracee.hpp"

using namespace faultrun;

TEST_CASE("parked goroutines are found and counted, with or without symbols") {
    const std::string program = GENERATE(BUILT "parked-go", BUILT "parked-go-stripped");
    CAPTURE(program);
    if (!std::filesystem::exists(program)) return test::skip("Go is not installed");
    stacks::testing::Tracee tracee({program});
    const auto mark = tracee.mark();
    std::vector<std::string> places;
    for (const WaitingTasks& it : stacks::Unwinder().tasks(mark.pid, {mark.tid, mark.tid}))
        places.push_back(fmt::format("{} at {}", it.count, describe(*leading_frame(it.stack))));
    std::ranges::sort(places);
    CHECK(places == std::vector<std::string>{"1 at parked.go:16 main.lock",
                                             "1 at parked.go:20 main.read",
                                             "3 at parked.go:12 main.receive"});
}
