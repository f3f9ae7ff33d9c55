#include "judge/judge.hpp"

#include <csignal>

#include "support/catch.hpp"

using namespace faultrun;
using namespace std::chrono_literals;
using judge::Verdict;
using model::Observation;
using model::Outcome;

namespace {

model::Scenario with_faults(std::size_t count) {
    model::Scenario scenario;
    scenario.timeout = 10s;
    scenario.faults.resize(count, {.effect = model::Errno{EIO}});
    return scenario;
}

Observation ended(sys::Exit exit, const std::vector<std::uint64_t>& fired = {},
                  Duration took = 1s) {
    Observation run;
    run.program().exit = exit;
    run.program().duration = took;
    run.program().processes.push_back({.lineage = "1", .ended = took, .exit = exit});
    for (const std::uint64_t count : fired) run.faults.push_back({.fired = count});
    return run;
}

Outcome outcome_of(const Observation& run, const Observation* baseline = nullptr) {
    return judge::findings_of(with_faults(1), run, baseline).front();
}

}  // namespace

TEST_CASE("the verdict is the first row that applies") {
    const auto scenario = with_faults(2);
    const sys::Exit crash{.signal = SIGSEGV};
    const Observation healthy = ended({});
    const Observation broken = ended({.code = 1});
    CHECK(judge::judge(scenario, {.error = "no"}, nullptr).verdict == Verdict::error);
    CHECK(judge::judge(scenario, ended(crash, {0, 0}), &healthy).verdict == Verdict::inconclusive);
    CHECK(judge::judge(scenario, ended(crash, {1, 1}), &broken).verdict == Verdict::inconclusive);
    CHECK(judge::judge(scenario, ended(crash, {1, 0}), &healthy).verdict == Verdict::fail);
    CHECK(judge::judge(scenario, ended({}, {1, 0}), nullptr).verdict == Verdict::inconclusive);
    CHECK(judge::judge(scenario, ended({}, {1, 1}), nullptr).verdict == Verdict::pass);
}

TEST_CASE("a slow baseline turns all but a proven deadlock into a timeout") {
    const Observation quick = ended({}, {}, 5s);
    const Observation slow = ended({}, {}, 6s);
    Observation run{.launches = {{.ending = model::Ending::timeout, .activity = {.idle = true}}}};
    CHECK(outcome_of(run, &quick) == Outcome::hang);
    CHECK(outcome_of(run, &slow) == Outcome::timeout);
    run.program().activity = {.burning = true};
    CHECK(outcome_of(run, &quick) == Outcome::busy_loop);
    CHECK(outcome_of(run, &slow) == Outcome::timeout);
    run.program().activity.slowed = true;
    CHECK(outcome_of(run, &quick) == Outcome::timeout);
    run.program().ending = model::Ending::deadlock;
    CHECK(outcome_of(run, &slow) == Outcome::hang);
}

TEST_CASE("a crash passes up through wrappers that pass on its status") {
    Observation run = ended({.code = 139});
    run.program().processes.push_back(
        {.lineage = "1.2.1", .ended = 1s, .exit = {.signal = SIGSEGV}});
    CHECK(outcome_of(run) == Outcome::clean_failure);
    run.program().processes.push_back({.lineage = "1.2", .ended = 1s, .exit = {.code = 139}});
    CHECK(outcome_of(run) == Outcome::crash);
    run.program().fault_signals = {SIGSEGV};
    CHECK(outcome_of(run) == Outcome::clean_failure);
}

TEST_CASE("a KeyboardInterrupt is a clean failure only if a fault sent the signal") {
    Observation run = ended({.code = 1});
    run.program().exceptions.push_back({.exception = {.type = "KeyboardInterrupt"}});
    CHECK(outcome_of(run) == Outcome::crash);
    run.program().fault_signals = {SIGINT};
    CHECK(outcome_of(run) == Outcome::clean_failure);
}

TEST_CASE("a signature ignores folders, numbers and random names, but not the place in the code") {
    const auto signature = [](const std::string& place, const std::string& file, int line) {
        Observation run = ended({.code = 1}, {1});
        run.program().injections.push_back(
            {.place = place, .stack = {{{.function = "save", .file = file, .line = line}}}});
        return judge::judge(with_faults(1), run, nullptr).signature;
    };
    CHECK(signature("a/part-07.txt", "/x/app.py", 4) == signature("b/part-12.txt", "/y/app.py", 4));
    CHECK(signature("tmpab_dxefg", "app.py", 4) == signature("tmp9qq1zzzk", "app.py", 4));
    CHECK(signature("out.aB3xYz", "app.py", 4) == signature("out.QRstuv", "app.py", 4));
    CHECK(signature("out.txt", "app.py", 4) != signature("out.txt", "app.py", 5));
    CHECK(signature("out.txt", "app.py", 4) != signature("index.txt", "app.py", 4));
}

TEST_CASE("faultrun's own time and a program's progress make no hang or loop") {
    Observation baseline = ended({}, {}, 2s);
    Observation run{.launches = {{.ending = model::Ending::timeout,
                                  .activity = {.repeating = RepeatedFailure{"write"}}}}};
    CHECK(outcome_of(run, &baseline) == Outcome::busy_loop);
    run.program().overhead = 8s;
    CHECK(outcome_of(run, &baseline) == Outcome::timeout);
    baseline.program().overhead = 1500ms;
    CHECK(outcome_of(run, &baseline) == Outcome::busy_loop);
    run.program().activity.left_files = true;
    CHECK(outcome_of(run, &baseline) == Outcome::timeout);
    run.program().activity = {.burning = true, .advancing = true};
    CHECK(outcome_of(run, &baseline) == Outcome::timeout);
}

TEST_CASE("work after an exception clears it, unless the runtime's status says otherwise") {
    const int status = GENERATE(1, 101);
    Observation run = ended({.code = status});
    run.program().exceptions.push_back({.exception = {.fatal_status = 101}});
    CHECK(outcome_of(run) == Outcome::crash);
    run.program().exceptions[0].worked_on = true;
    CHECK(outcome_of(run) == (status == 101 ? Outcome::crash : Outcome::clean_failure));
    run.program().exceptions[0].exception.fate = model::Exception::Fate::fatal;
    CHECK(outcome_of(run) == Outcome::crash);
}

TEST_CASE("a signal that a runtime reports is no crash if a fault sent it") {
    Observation run = ended({.code = 2});
    run.program().exceptions.push_back({.exception = {.signal = SIGQUIT}});
    CHECK(outcome_of(run) == Outcome::crash);
    run.program().fault_signals = {SIGQUIT};
    CHECK(outcome_of(run) == Outcome::clean_failure);
}
