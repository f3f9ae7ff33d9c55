// Injected events against real ones: recorded, live, and under random calls.

#include <rapidcheck.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "support.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

const std::string truth = "\"$SOURCE_DIR\"/tests/faults/truth";
const std::string actor = PYTHON " \"$SOURCE_DIR\"/tests/faults/actor/actor.py ";
const std::string unshared = "unshare $([ \"$(id -u)\" = 0 ] && echo -m || echo -Urm) ";

bool needs_mount(const std::string& event) {
    return event.starts_with("mount") || event == "disk-full";
}

// The faults for the events of actor/network.py that use its fixed port.
const std::map<std::string, std::string> outages{{"peer-silent", "peer-silent"},
                                                 {"peer-silent-in", "peer-silent direction=in"},
                                                 {"peer-down", "peer-down"}};

std::string fault_for(const std::string& event) {
    if (outages.contains(event))
        return outages.at(event) + " address=*:7000 after.path=trigger until.path=recover";
    const std::string name = event == "peer-slow"    ? "peer-slow latency=5ms"
                             : event == "lost-reply" ? "peer-reset unread=drop"
                             : event == "disk-full"  ? "disk-full bytes=12KiB"
                                                     : event;
    return name + " after.path=trigger " +
           (needs_mount(event) ? "path=mnt until.path=recover" : "fd=100 process=1");
}

bool can_be_real(const std::string& event) {
    if (outages.contains(event)) return can_filter_packets();
    if (!needs_mount(event)) return true;
    const std::string mount =
        event == "disk-full" ? "mount -t tmpfs none a" : "bindfs --no-allow-other b a";
    const Ran trial =
        Workspace().shell("mkdir a b && " + unshared + "sh -c '" + mount + " && umount a'");
    if (trial.status != 0) skip("this machine cannot `" + mount + "`: " + trial.err);
    return trial.status == 0;
}

std::string steps(int most) {
    const auto numbers = rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>());
    std::string text;
    for (const auto number :
         *rc::gen::resize(most, rc::gen::container<std::vector<std::uint32_t>>(numbers))) {
        text += ' ' + std::to_string(number);
    }
    return text;
}

void same_as_real(const std::string& event) {
    const bool files = needs_mount(event);
    std::string plan = std::to_string(*rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
    plan += steps(files ? 25 : 8) + " /";
    plan += steps(files ? 150 : 30) + " /";
    plan += steps(files ? 60 : outages.contains(event) ? 20 : 0);
    const bool untraced_peer =
        outages.contains(event) || (!files && *rc::gen::element(false, true));

    const std::string network = outages.contains(event) ? in_own_network : "";
    const Ran real =
        Workspace().shell((files ? unshared : network) + actor + event + " real " + plan);
    const Ran injected = Workspace().shell((untraced_peer ? actor + "peer; " : "") + network +
                                           "faultrun --inject '" + fault_for(event) + "' -- " +
                                           actor + event + " injected " + plan);
    RC_LOG() << real.err << injected.err;
    RC_ASSERT(real.status == 0);
    RC_ASSERT(injected.out == real.out);
}

// FAULTRUN_TEST_CASES asks for a longer run, which begins with the same cases.
void check_against_real(const std::string& event, int usual_cases = 8) {
    if (!can_be_real(event)) return;
    const char* cases = std::getenv("FAULTRUN_TEST_CASES");
    rc::detail::TestParams parameters;
    parameters.seed = 1;
    parameters.maxSuccess = cases != nullptr ? std::stoi(cases) : usual_cases;
    parameters.disableShrinking = cases == nullptr;
    const auto result = rc::detail::checkTestable([&] { same_as_real(event); },
                                                  rc::detail::TestMetadata{}, parameters);
    std::ostringstream story;
    rc::detail::printResultMessage(result, story);
    INFO(story.str());
    CHECK(result.is<rc::detail::SuccessResult>());
}

std::string any_table() {
    return GENERATE("mount-lost", "mount-back", "disk-full", "reader-gone", "peer-reset",
                    "peer-closed");
}

}  // namespace

TEST_CASE("injected events print what real ones were recorded to") {
    const std::string event = any_table();
    const Ran ran = Workspace().shell("faultrun " + truth + "/" + event + ".yaml");
    INFO(ran.out << ran.err);
    CHECK(ran.status == 0);
}

TEST_CASE("real events still print what was recorded") {
    const std::string event = any_table();
    if (!can_be_real(event)) return;
    const Ran ran = Workspace().shell(truth + "/real.sh " + event + " | " PYTHON " " + truth +
                                      "/compare.py " + truth + "/expected/" + event + ".txt");
    INFO(event << '\n' << ran.out << ran.err);
    CHECK(ran.status == 0);
}

TEST_CASE("cancel interrupts each blocked call as a real signal does") {
    const Ran ran = Workspace().shell("faultrun " + truth + "/interrupt.yaml");
    INFO(ran.out << ran.err);
    CHECK(ran.status == 0);
}

TEST_CASE("random calls meet mount-lost as the real one") {
    check_against_real("mount-lost");
}
TEST_CASE("random calls meet disk-full as the real one") {
    check_against_real("disk-full");
}
TEST_CASE("random calls meet reader-gone as the real one") {
    check_against_real("reader-gone");
}
TEST_CASE("random calls meet peer-reset as the real one") {
    check_against_real("peer-reset");
}
TEST_CASE("random calls meet peer-closed as the real one") {
    check_against_real("peer-closed");
}
TEST_CASE("random calls meet peer-silent as real dropped packets") {
    check_against_real(GENERATE("peer-silent", "peer-silent-in"), 3);
}
TEST_CASE("random calls meet peer-down as the real one") {
    check_against_real("peer-down", 4);
}
TEST_CASE("random calls meet a lost reply as a real reset") {
    check_against_real("lost-reply", 4);
}
TEST_CASE("random calls that wait for a slow peer get what a prompt one gives") {
    check_against_real("peer-slow", 6);
}
