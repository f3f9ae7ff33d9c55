// Which YAML and JSON is read, and as what.

#include "scenario/support.hpp"

namespace faultrun::scenario::test {

namespace {

void check_each_runs(const std::vector<std::pair<std::string, Argv>>& cases) {
    for (const auto& [text, argv] : cases) {
        CAPTURE(text);
        REQUIRE(mistake(text) == "no mistake");
        CHECK(std::get<Argv>(load(text).run) == argv);
    }
}

}  // namespace

TEST_CASE("all of YAML 1.2 and JSON is read") {
    check_each_runs({
        {"run: [echo, a?.txt, http://h/y?z=1, ?b, :c]",
         {"echo", "a?.txt", "http://h/y?z=1", "?b", ":c"}},
        {"{\n\"run\"\n:\n[\"a\"]\n}", {"a"}},
        {"{run\n  : [a]}", {"a"}},
        {"\t{\n\t\"run\"\t:\t[\n\t\t\"a\"\n\t]\n}", {"a"}},
        {"{\"x-" + std::string(2000, 'k') + "\": 1, \"run\": [\"a\"]}", {"a"}},
        {R"({"run":["\ud83d\ude00\/"]})", {"\U0001f600/"}},
        {R"(run: ["\ud83d\ude00", "\_\N\xe9"])", {"\U0001f600", "\u00a0\u0085\u00e9"}},
        {"run: [a]\n\t\n\t# why\nname: b", {"a"}},
        {"%YAML 1.2\n---\n? run\n: [a]\n...\n", {"a"}},
        {"x-a: &a b\nx-b: &a c\nrun: [*a, !!str 1, null]", {"c", "1", "null"}},
        {"run:\n- |\n  a\n- |\n  b", {"a\n", "b"}},
        {"{\"run\": [\"a\"]}\n\t", {"a"}},
        {"run: ['''''?', \"a \\ \n  b\\\n  \\ c\"]", {"''?", "a   b c"}},
        {"run:\n- >-\n  a\n  b\n\n   c\n  d\n\n  e\n", {"a b\n\n c\nd\ne"}},
        {"run:\n  - # a > b\n    |1+ # c | d\n    e\n\n  - |\n", {" e\n\n", ""}},
        {"run:\n- !!binary |\n  Y2Fm\n  6Q==\n", {"caf\xe9"}},
    });
}

TEST_CASE("what YAML 1.2 forbids but other readers take is read too") {
    check_each_runs({
        {"run: [diff, -, -]", {"diff", "-", "-"}},
        {R"(run: ["it\'s", '\', "\\'"])", {"it's", "\\", "\\'"}},
        {"name: 'a'#why\nrun: [a]#why", {"a"}},
        {"run: [\na,\n'b\nc'\n]", {"a", "b c"}},
        {"name: a # caf\xe9\nrun: [a]\n---\n", {"a"}},
    });
    CHECK_THAT(mistake(R"({run: [cat, -, -, "\'"], seedd: 1})"), has("t.yaml:1:26: unknown key"));
}

TEST_CASE("a mistake in a value of any style is located") {
    CHECK_THAT(mistake("run: a\ntimeout: 'soon'"), has("t.yaml:2:10: "));
    CHECK_THAT(mistake("run: a\ntimeout: &t soon"), has("t.yaml:2:10: "));
    CHECK_THAT(mistake("run: a\ntimeout: >\n  soon\n"), has("t.yaml:2:10: "));
    CHECK_THAT(mistake("run:\n  - a\n  -\n  - b\n"), has("t.yaml:3:3: this item is empty"));
    CHECK_THAT(mistake("run:\n- a\n-\nname: b\n"), has("t.yaml:3:1: this item is empty"));
    CHECK_THAT(mistake("run: a\n\"seedd\": 1"), has("t.yaml:2:1: "));
}

}  // namespace faultrun::scenario::test
