#include "scenario/write.hpp"

#include <rapidcheck.h>

#include <csignal>
#include <sstream>

#include "scenario/support.hpp"

namespace faultrun::scenario::test {

namespace {

// rc::check would draw a new seed for each run.
template <typename Property>
void check_property(Property property) {
    rc::detail::TestParams parameters;
    parameters.seed = 1;
    parameters.maxSuccess = 1000;
    const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
    std::ostringstream story;
    rc::detail::printResultMessage(result, story);
    INFO(story.str());
    CHECK(result.template is<rc::detail::SuccessResult>());
}

std::string pick(const Argv& choices) {
    return *rc::gen::elementOf(choices);
}

std::string awkward_text() {
    const Argv pieces{"a",    "b c",  " ",    "'",      "\"",     "\\",     "\n",    "\n",
                      "\t",   "\r",   ",",    ": ",     ":",      " #",     "#",     "${A}",
                      "$",    "{",    "}",    "[",      "]",      "-",      "?",     "!",
                      "&",    "*",    "=",    "|",      "%",      "~",      "<<",    "---",
                      "\x01", "null", "\xff", "\u00e9", "\u201c", "\u0085", "\ufeff"};
    std::string text;
    for (int count = *rc::gen::inRange(1, 7); count > 0; --count) text += pick(pieces);
    return text;
}

std::string shell_like_quote(const std::string& text) {
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? "'\"'\"'" : std::string(1, c);
    return word + "'";
}

std::string any_selector(const std::string& prefix) {
    std::string text;
    const auto maybe = [&](const std::string& word) {
        if (*rc::gen::arbitrary<bool>()) text += " " + prefix + word;
    };
    maybe(
        pick({"call=write", "CALL='read, write'", "call=[read, write]", "syscall=writev,pread64"}));
    maybe("path=x" + shell_like_quote(awkward_text()));
    maybe(pick({"fd=stdout,3", "fd=7"}));
    maybe(pick({"process=1.10", "process=1.*.**", "program=py*"}));
    maybe("thread=" + shell_like_quote(awkward_text()));
    maybe("stack=" + shell_like_quote(awkward_text()));
    return text;
}

std::string any_fault() {
    std::string text =
        pick({"eio", "short bytes='4 KiB'", "delay for=1.5", "cancel signal=2 blocked=1ms",
              "disk-full bytes=1 nth=last", "peer-reset address=unix:a,b nth=1_0 unread=drop",
              "peer-silent direction=in", "peer-slow latency=0.25"});
    text += any_selector("");
    text += pick({"", " probability=10%", " times=forever"});
    text += pick({"", " after.time=2s", " after={output: 'a, \\d: #'}",
                  " after.nth=2" + any_selector("after.")});
    return text;
}

}  // namespace

TEST_CASE("a fault's text is one line that parses back to the same fault") {
    check_property([] {
        const Fault fault = parse_inject(any_fault());
        const Fault again = parse_inject(fault.text);
        RC_ASSERT(same(fault, again));
        RC_ASSERT(again.text == fault.text);
        RC_ASSERT(fault.text.find('\n') == std::string::npos);
    });
}

TEST_CASE("a scenario built in code loads back equal, whatever its text") {
    check_property([] {
        Scenario built;
        built.name = "(" + awkward_text() + ")";
        built.run =
            Argv{awkward_text(), "", awkward_text(), std::string(*rc::gen::inRange(0, 150), 'x')};
        built.setup = awkward_text();
        built.env = {{"A", awkward_text()}, {"null", ""}};
        built.timeout = forever;
        built.baseline = false;
        built.faults = {parse_inject(any_fault())};
        built.expect.check = awkward_text();

        const std::string text = to_yaml(built, {});
        RC_LOG(text);
        const Scenario loaded = load_all(text).at(0);
        RC_ASSERT(loaded.name == built.name);
        RC_ASSERT(std::get<Argv>(loaded.run) == std::get<Argv>(built.run));
        RC_ASSERT(loaded.setup == built.setup);
        RC_ASSERT(loaded.env == built.env);
        RC_ASSERT(loaded.timeout == forever && !loaded.baseline);
        RC_ASSERT(same(loaded.faults.at(0), built.faults[0]));
        RC_ASSERT(loaded.expect.check == built.expect.check);
        const std::string again = to_yaml(loaded, {});
        RC_ASSERT(to_yaml(load_all(again).at(0), {}) == again);
    });
}

TEST_CASE("a replay file is tidy, and keeps values as they were written") {
    const auto runs = load_all(R"(
x-late: &late {after: {Output: 'step ${N}'}}
Timeout: 1_0 s  # a comment
run: [app, '${SECRET}', "010"]
matrix: {N: [1, 2], M: [a, b]}
setup: |
  mkdir a
    touch ${b}
faults:
  - {inject: EIO, probability: 0.5, path: 'logs/*', <<: *late}
  - {inject: short}
  - {nth: '${N}', inject: EPIPE}
expect: {exit: 0, check: test -s out}
)",
                               "/a/my run.yaml");
    Scenario edited = runs.at(2);
    edited.seed = 7;
    edited.faults = {pinned(edited.faults[0], 3, 2, "logs/a"), pinned(edited.faults[0], 9),
                     edited.faults[2]};
    const std::string text = to_yaml(edited);
    CHECK(text == R"(name: my run
run: [app, '${SECRET}', '010']
setup: |
  mkdir a
    touch ${b}
timeout: 1_0 s
seed: 7
matrix:
  N: [2]
  M: [a]
faults:
- inject: EIO
  path: logs/a
  nth: 3
  times: 2
  after: {output: 'step ${N}'}
- inject: EIO
  path: 'logs/*'
  nth: 9
  after: {output: 'step ${N}'}
- inject: EPIPE
  nth: '${N}'
expect:
  exit: 0
  check: test -s out
)");
    const Scenario loaded = load(text, "/b/replay.yaml");
    CHECK(loaded.name == runs[2].name);
    CHECK(same(loaded.faults.at(2), runs[2].faults.at(2)));
}

TEST_CASE("a rewrite replaces the files or the workdir") {
    const Folder folder({"a", "kept/${b}"});
    const std::string file = folder / "t.yaml";
    const Scenario original = load("run: x\nfiles: a", file);
    CHECK(load(to_yaml(original, {}), file).files == original.files);

    Rewrite rewrite;
    rewrite.files = Argv{"${SCENARIO_DIR}/" + escape_variables("kept/${b}")};
    const Scenario moved = load(to_yaml(original, rewrite), file);
    CHECK(moved.files == std::vector<CarriedFile>{{folder / "kept/${b}", "${b}"}});

    const Scenario in_place = load(to_yaml(original, {.workdir = "kept"}), file);
    CHECK(in_place.workdir == folder / "kept");
    CHECK(in_place.files.empty());
}

}  // namespace faultrun::scenario::test
