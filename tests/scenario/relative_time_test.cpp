// `until: {time: +3s}`.

#include "scenario/support.hpp"
#include "scenario/write.hpp"

namespace faultrun::scenario::test {

using namespace std::chrono_literals;

TEST_CASE("a plus sign in until counts from the fault's start, and is written back") {
    const Trigger relative = TimeTrigger{.time = 3s, .relative = true};
    for (const std::string until : {"until: {time: +3s}", "Until: {TIME: ' +3'}"}) {
        Scenario scenario =
            load("run: a\nfaults: [{inject: EIO, after: {time: 5s}, " + until + "}]");
        CHECK(scenario.faults[0].timing.until == relative);
        CHECK(parse_inject(scenario.faults[0].text).timing.until == relative);
        scenario.faults[0].timing.after.reset();
        CHECK(load(to_yaml(scenario)).faults[0].timing.until == relative);

        scenario.faults = {parse_inject("EIO until.time=+3s"),
                           parse_inject("EIO until={time: +3s}")};
        for (const Fault& fault : load(to_yaml(scenario, {})).faults)
            CHECK(fault.timing.until == relative);
    }
}

TEST_CASE("a plus sign anywhere else changes nothing") {
    const Scenario scenario = load(
        "run: a\ntimeout: +9s\nfaults: [{inject: delay, for: +1s, nth: +2, after: {time: +2s}, "
        "until: {time: 3s}}]");
    CHECK(scenario.timeout == 9s);
    CHECK(same(scenario.faults[0], parse_inject("delay for=1s nth=2 after.time=2s until.time=3s")));
    CHECK(scenario.faults[0].timing.until == Trigger(TimeTrigger{.time = 3s}));
}

}  // namespace faultrun::scenario::test
