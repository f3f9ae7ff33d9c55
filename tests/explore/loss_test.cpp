#include "judge/output_baseline.hpp"

#include "support/catch.hpp"

using faultrun::judge::OutputBaseline;
using faultrun::judge::Outputs;
using faultrun::model::Output;

namespace {

Output text(const std::string& path, std::uint64_t bytes, std::uint64_t lines,
            const std::string& hash = "same") {
    return {path, bytes, lines, true, hash};
}

bool is_lost(const std::vector<Outputs>& baseline, const Outputs& outputs,
             OutputBaseline::Circumstances how = {}) {
    return OutputBaseline(baseline, "err.log").check_for_loss(outputs, how).has_value();
}

}  // namespace

TEST_CASE("steady output is lost when it is missing or cut, and not when it grows") {
    const Outputs baseline{text("a", 1000, 10), text("err.log", 50, 1)};
    CHECK(is_lost({baseline, baseline}, {}));
    CHECK(is_lost({baseline, baseline}, {text("a", 999, 10)}));
    CHECK_FALSE(is_lost({baseline, baseline}, {text("a", 1020, 11, "other")}));
}

TEST_CASE("output that varies is compared only in the ways that held") {
    const std::vector<Outputs> timed{{text("a", 1000, 10, "1")}, {text("a", 1000, 10, "2")}};
    CHECK_FALSE(is_lost(timed, {text("a", 990, 10)}));
    CHECK(is_lost(timed, {text("a", 1000, 9)}));

    const std::vector<Outputs> wild{{text("a", 1000, 10, "1")}, {text("a", 400, 4, "2")}};
    CHECK_FALSE(is_lost(wild, {text("a", 100, 1)}));
    CHECK(is_lost(wild, {text("a", 0, 0)}));
}

TEST_CASE("names that vary are compared by pattern, or not at all") {
    const std::vector<Outputs> baseline{{text("log.17", 90, 9), text("qwe", 5, 1)},
                                        {text("log.18", 90, 9), text("rty", 5, 1)}};
    CHECK_FALSE(is_lost(baseline, {text("log.2031", 90, 9)}));
    CHECK_THAT(OutputBaseline(baseline, "").check_for_loss({}, {}).value(), has("cat log.* |"));
}

TEST_CASE("data that went to another file is not lost, unless its own never came to be") {
    const Outputs baseline{text("a", 9000, 90)};
    CHECK_FALSE(is_lost({baseline, baseline}, {text("a", 3000, 30), text("spool", 6000, 60)}));
    CHECK(is_lost({baseline, baseline}, {text("a", 3000, 30), text("spool", 1000, 10)}));
    CHECK(is_lost({baseline, baseline}, {text("a.tmp", 9000, 90)}));
    CHECK_FALSE(is_lost({baseline, baseline}, {text("a.tmp", 9000, 90)}, {.warned = true}));
}

TEST_CASE("a gone reader excuses stdout, and no file") {
    const Outputs baseline{text("", 100, 10), text("a", 100, 10)};
    CHECK(is_lost({baseline, baseline}, {text("a", 100, 10)}));
    CHECK_FALSE(is_lost({baseline, baseline}, {text("a", 100, 10)}, {.stdout_gone = true}));
    CHECK(is_lost({baseline, baseline}, {}, {.stdout_gone = true}));
}

TEST_CASE("steady output with other contents is lost, but not with more lines or another order") {
    const auto lines = [](const std::string& hash, std::vector<std::uint32_t> hashes) {
        Output output = text("a", 10 * hashes.size(), hashes.size(), hash);
        output.line_hashes = std::move(hashes);
        return Outputs{output};
    };
    const Outputs usual = lines("usual", {1, 2, 2});
    CHECK(is_lost({usual, usual}, lines("other", {1, 1, 2})));
    CHECK_FALSE(is_lost({usual, usual}, lines("reordered", {1, 2, 2})));
    CHECK_FALSE(is_lost({usual, usual}, lines("longer", {1, 2, 2, 3})));
    CHECK_FALSE(is_lost({usual, usual, lines("later", {1, 2, 4})}, lines("other", {1, 1, 2})));
}

TEST_CASE(
    "a file may lack what is still in a source that healthy runs remove, and a cache anything") {
    const Output source{.path = "loose", .bytes = 40, .existed = true, .removed = true};
    const Outputs usual{text("packed", 100, 2), source, text(".pytest_cache/v", 9, 1)};
    CHECK_FALSE(is_lost({usual, usual}, {text("packed", 45, 1)}));
    CHECK(is_lost({usual, usual}, {text("packed", 45, 1), source}));
}
