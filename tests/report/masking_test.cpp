#include "report/masked_run.hpp"
#include "sample_run.hpp"
#include "support/catch.hpp"

using namespace faultrun;
using test::SampleRun;

namespace {

const std::string token = "/k3Jx9QpLm2Vw8RtYb4Nc";

std::string whole_story(const SampleRun& run, const Variables& environment) {
    const report::Secrets secrets(run.scenario, environment);
    return run.told([&](const story::JudgedRun& judged) {
        const report::MaskedRun masked(judged, secrets);
        std::string text = story::headline(masked.judged());
        for (const story::Section& section : story::story(masked.judged())) {
            for (const std::string& line : section.lines) text += '\n' + line;
        }
        return text;
    });
}

}  // namespace

TEST_CASE("masking: a credential is put back to its name wherever the program used it") {
    SampleRun run = test::with_faults("{inject: EIO}");
    run.hit("write", CallFailure{EIO}).place = "cache" + token;
    run.raises({}, {.type = "OSError", .message = token});
    run.step(ExceptionPrinted{"OSError", "no " + token});
    run.ends("1", {1});
    run.seen.check = {false, "saw " + token};

    CHECK_THAT(whole_story(run, {}), has(token));
    CHECK_THAT(whole_story(run, {{"API_KEY", token}}), !has(token) && has("cache${API_KEY}") &&
                                                           has("no ${API_KEY}") &&
                                                           has("saw ${API_KEY}"));
}

TEST_CASE("masking: faultrun's own words stay, whatever a variable holds") {
    SampleRun run = test::with_faults("{inject: EIO}");
    run.hit("write", CallFailure{EIO});
    run.ends("1", {.signal = SIGSEGV}, {Sender::Kind::kernel});
    CHECK(whole_story(run, {{"A_SECRET", "clean-failure"}, {"B_SECRET", "the program crashes"}}) ==
          whole_story(run, {}));
}

TEST_CASE("masking: a credential that the gap in long output cuts in two leaves no part") {
    sys::Ends output{"start " + token.substr(0, 9), 5, token.substr(14) + " end"};
    report::Secrets(SampleRun("").scenario, {{"API_KEY", token}}).hide(output);
    CHECK(output.head == "start ");
    CHECK(output.tail == " end");
    CHECK(output.left_out == token.size());
}
