// Faults and scenarios that are edited as values, and then written out.

#include <cerrno>

#include "model/fault_traits.hpp"
#include "scenario/support.hpp"
#include "scenario/write.hpp"

namespace faultrun::scenario::test {

TEST_CASE("an edited fault keeps the spelling of its other keys") {
    const Scenario scenario =
        load("run: a\nfaults: {inject: short, bytes: 4KiB, path: '${SECRET}', nth: 2}");
    Fault fault = scenario.faults.at(0);
    CHECK(fault_text(fault) == fault.text);
    fault.timing.nth = 5;
    CHECK(fault_text(fault) == "short bytes=4KiB path=${SECRET} nth=5");
    fault.timing.nth.reset();
    fault.effect = Errno{EIO};
    CHECK(fault_text(fault) == "EIO path=${SECRET}");
}

TEST_CASE("a fault that is built in code is written with only the keys that it needs") {
    Fault fault = default_fault(Errno{ENOSPC});
    CHECK(fault_text(fault) == "ENOSPC");
    fault.selector.path = "a b";
    fault.timing.after = OutputTrigger{"ready"};
    CHECK(fault_text(fault) == "ENOSPC path='a b' after.output=ready");

    Scenario scenario = load("run: a");
    scenario.faults.push_back(fault);
    CHECK(same(load(to_yaml(scenario)).faults.at(0), fault));
}

TEST_CASE("an edited scenario loads with its edits, and shows no inherited variable") {
    Scenario scenario = load("run: [a, '${SECRET}']\nenv: {KEY: '${SECRET}'}\ntimeout: 1m");
    std::get<Argv>(scenario.run).emplace_back("${plain}");
    scenario.seed = 7;
    scenario.expect.outcomes = {Outcome::hang};
    const std::string text = to_yaml(scenario);
    CHECK(text.find("hunter2") == std::string::npos);
    const Scenario again = load(text);
    CHECK(std::get<Argv>(again.run) == Argv{"a", "hunter2", "${plain}"});
    CHECK(again.env == scenario.env);
    CHECK(again.timeout == scenario.timeout);
    CHECK(again.seed == scenario.seed);
    CHECK(again.expect.outcomes == scenario.expect.outcomes);
}

}  // namespace faultrun::scenario::test
