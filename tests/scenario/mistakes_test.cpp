#include <algorithm>

#include "scenario/support.hpp"

namespace faultrun::scenario::test {

namespace {

struct Case {
    std::string text;
    std::string place;
    std::string says;
};

auto count_carets(const std::string& message) {
    return std::count(message.begin(), message.end(), '^');
}

void check_each(const std::vector<Case>& cases) {
    for (const Case& one : cases) {
        CAPTURE(one.text);
        const std::string message = mistake(one.text);
        CHECK_THAT(message, has("t.yaml:" + one.place + ": ") && has(one.says));
        CHECK(count_carets(message) == 1);
    }
}

std::string repeat(const std::string& text, std::size_t count) {
    std::string result;
    while (count-- > 0) result += text;
    return result;
}

}  // namespace

TEST_CASE("a mistake reads like a compiler's") {
    CHECK(mistake("run: a\nfaults:\n  - inject: ENOTCON\n", "train.yaml") ==
          "train.yaml:3:13: unknown fault 'ENOTCON'\n"
          "    3 |   - inject: ENOTCON\n"
          "      |             ^ did you mean 'ENOTCONN'?");
}

TEST_CASE("columns count characters, and the caret counts cells") {
    CHECK(mistake("{run: \u00e9\u65e5,\tseedd: 1}") ==
          "t.yaml:1:11: unknown key 'seedd'\n"
          "    1 | {run: \u00e9\u65e5, seedd: 1}\n"
          "      |            ^ did you mean 'seed'?");
    const std::string message = mistake("{run: " + repeat("x", 5000) + ", \"\\e[2J\": 1}");
    CHECK_THAT(message, has("t.yaml:1:5009: unknown key '\\x1b[2J'"));
    CHECK(message.size() < 600);
}

TEST_CASE("independent mistakes come together, in order, once for a whole matrix") {
    const std::string message = mistake(R"(run: a
matrix: {N: [x, y, 3]}
faults:
  - {inject: EIO, nth: '${N}', pth: a}
timeout: soon
)");
    CHECK(count_carets(message) == 3);
    CHECK(message.find("not a count") < message.find("'pth'"));
    CHECK(message.find("'pth'") < message.find("not a duration"));
    CHECK_THAT(mistake("run: a\nsuccess: [" + repeat("x,", 99) + "]"), has("stopped after 50"));
}

TEST_CASE("YAML's surprises are named") {
    check_each({
        {"", "1:1", "is empty"},
        {"- run: a", "1:1", "must be a mapping"},
        {",", "1:1", "not valid YAML"},
        {"run: a\nexpect:\n\toutcome: crash", "3:1", "a tab is used as indentation"},
        {"run: [\u201ca b\u201d]", "1:7", "curly quote"},
        {"run: echo \u2018a\u2019", "1:11", "curly quote"},
        {"run:\u00a0a", "1:5", "no-break space"},
        {"run: a\nname:\u00a0b\nseed: 1", "2:6", "no-break space"},
        {"run: caf\xe9", "1:9", "not UTF-8"},
        {"run: a\x04", "1:7", "control character"},
        {R"(run: ["a\0"])", "1:7", "NUL"},
        {"run: a\n---\nrun: b", "2:1", "second YAML document"},
        {"  run: a\nname: b", "2:1", "check the indentation"},
        {"```yaml\nrun: a\n```", "1:1", "cannot start with"},
        {"// why\n{\"run\": \"a\"}", "1:1", "not valid YAML"},
        {"run: [a, ${X}]", "1:10", "as in '${X}'"},
        {"run: \"a\nname: b\n", "1:6", "quote is never closed"},
        {"run: \"a\nname: \"b\"\n", "2:8", "follows a closing quote"},
        {"run: [a, b\nname: c", "1:6", "bracket is never closed"},
        {"run: \"$X/a\" b", "1:13", "follows a closing quote"},
        {"run: echo Error: x", "1:16", "end of a key"},
        {"run: a\nfiles: *.py", "2:8", "if it is a glob"},
        {R"(run: "grep \d")", "1:12", "starts an escape"},
        {"run: ! grep x", "1:6", "leading '!'"},
        {"run: &>log make", "1:6", "leading '&'"},
        {"run: a\nsetup: [ -f x ]", "2:8", "not a list"},
        {"run: [a, , b]", "1:10", "an item that is empty"},
        {"run: !!binary caf\u00e9", "1:6", "not base64"},
        {"run: &a [*a]", "1:10", "inside the value"},
        {"run: a\n  name: b", "2:3", "does not fit"},
    });
}

TEST_CASE("keys and values that are wrong are named") {
    check_each({
        {"name: a", "1:1", "'run' is missing"},
        {"rnu: a", "1:1", "did you mean 'run'?"},
        {"command: a", "1:1", "did you mean 'run'?"},
        {"run: []", "1:6", "'run' is empty"},
        {"run: a\nrun: b", "2:1", "also on line 1"},
        {"run: a\nRun: b", "2:1", "duplicate key"},
        {"run: a\ncheck: b", "2:1", "it goes under 'expect'"},
        {"run: a\nexpect: {timeout: 1}", "2:10", "at the top level"},
        {"run: a\nexpect:\n  check:\nseed: 1", "3:3", "has no value"},
        {"run: a\nexpect: crash", "2:9", "must be a mapping"},
        {"run: a\nexpect: {outcome: clean_failure}", "2:19", "'clean-failure'?"},
        {"run: a\nexpect: {exit: 256}", "2:16", "0 to 255"},
        {"run: a\nexpect: {stderr: '(?=x)'}", "2:18", "no look-around"},
        {"run: a\nexpect: {grace: 1,5s}", "2:19", "write decimals as 1.5"},
        {"run: a\ntimeout: 1,5s", "2:10", "decimals or thousands"},
        {"run: a\ntimeout: -1s", "2:10", "not a duration"},
        {"run: a\ntimeout: 0", "2:10", "no time"},
        {"run: a\ntimeout: 1e30h", "2:10", "100 years"},
        {"run: a\nseed: 18446744073709551616", "2:7", "not a whole number"},
        {"run: a\nbaseline: flase", "2:11", "'false'?"},
        {"run: a\nsuccess: []", "2:10", "empty list"},
        {"run: a\nstdout: a/../../b", "2:9", "outside the run directory"},
        {"run: a\nstderr: /dev/../etc/x", "2:9", "outside the run directory"},
        {"run: a\nenv: [A=b]", "2:6", "must map names"},
        {"run: ['a${SECRT}']", "1:9", "did you mean 'SECRET'?"},
        {"run: ['${A}']\nenv: {A: '${B}', B: '${A}'}", "2:22", "defined by each other"},
        {"run: ['${A:-b']", "1:8", "never closed"},
        {"run: ['${N}']\nmatrix: {N: []}", "2:13", "no values"},
        {"run: a\nmatrix: {a-b: [1]}", "2:10", "cannot name a variable"},
        {"run: a\nfaults: [EIO]", "2:10", "- inject:"},
        {"run: a\nfaults: [{path: a}]", "2:10", "has no 'inject'"},
        {"run: a\nfaults: [{inject: EIO, after: {time: 2m}}]", "2:31", "times out after 1m"},
        {"run: a\nstdout: o\nfaults: [{inject: reader-gone, fd: stdout}]", "3:36", "to a file"},
    });
}

TEST_CASE("servers, services and recoveries that cannot work are refused") {
    const std::string db = "run: a\nservices: {db: {run: b}}\n";
    check_each({
        {"run: a\nports: [8080]", "2:9", "cannot name a port"},
        {"run: a\nports: [P, P]", "2:12", "twice"},
        {"run: a\nports: P\nenv: {P: 1}", "2:8", "also in 'env'"},
        {"run: a\nports: P\nmatrix: {P: [1, 2]}", "2:8", "also in 'matrix'"},
        {"run: a\nports: P\nbuild: make P=$P", "3:1", "no number yet"},
        {"run: a\nports: P\nbuild: make $U\nenv: {U: 'x:${P}'}", "3:1", "no number yet"},
        {"run: [a, '${PORT}']", "1:11", "list it in 'ports'"},
        {"run: a\nready: {}", "2:8", "how to tell"},
        {"run: a\nready: {port: 1, check: b}", "2:18", "cannot be used together"},
        {"run: a\nready: {port: 65536}", "2:15", "not a port"},
        {"run: a\nports: P\nready: {port: P}", "3:15", "write '${P}'"},
        {"run: a\nstop: INT", "2:1", "no server"},
        {"run: a\nstop: INT\nworklaod: b", "3:1", "'workload'?"},
        {"run: a\nrecover: []", "2:10", "'recover' is empty"},
        {"run: a\nservices: [db]", "2:11", "must map names"},
        {"run: a\nservices: {db: b}", "2:12", "must be a mapping"},
        {"run: a\nservices: {db: {user: u}}", "2:12", "has no 'run'"},
        {"run: a\nservices: {../db: {run: b}}", "2:12", "cannot name a service"},
        {"run: ['${V}']\nservices: {db: {run: b, env: {V: 1}}}", "1:8", "is not set"},
        {db + "faults: {inject: service-down}", "3:10", "needs 'service'"},
        {db + "faults: {inject: service-down, service: dbb}", "3:41", "did you mean 'db'?"},
        {"run: a\nfaults: {inject: EIO, during: recover}", "2:31", "no 'recover'"},
        {"run: a\nrecover: false\nexpect: {outcome: recovered}", "3:19", "no 'recover'"},
        {"run: a\nfaults: {inject: peer-reset, for: 1s}", "2:30", "cannot be undone"},
        {"run: a\nfaults: {inject: EIO, for: 0}", "2:23", "ends as it begins"},
        {"run: a\nfaults: {inject: EIO, for: 1, until: {time: 2}}", "2:31", "one end"},
        {"run: a\nfaults: {inject: EIO, nth: each, probability: 1}", "2:34", "together"},
        {"run: a\nfaults: [&f {inject: EIO, nth: each}, *f]", "2:32", "only one fault"},
        {"run: a\nfaults: {inject: EIO, local: '*:1', kind: file}", "2:23", "has no address"},
        {"run: a\nfaults: {inject: ENOENT, local: '*:1'}", "2:26", "no open descriptor"},
        {"run: a\nfaults: {inject: EIO, local: '*:$${P}'}", "2:30", "no valid port"},
        {"run: a\nfaults: {inject: stale-handle, path: a, kind: pipe}", "2:41", "to a file"},
    });
    const Folder folder({"data/a", "b"});
    const auto says = [&](const std::string& keys) {
        return mistake("run: a\n" + keys, folder / "t.yaml");
    };
    CHECK_THAT(says("files: b\nlinks: b"), has(":3:8: 'b' is in both"));
    CHECK_THAT(says("files: data/a\nlinks: data"), has("'data' overlaps 'data/a'"));
    CHECK_THAT(says("files: data\nlinks: data/a"), has("'data/a' overlaps 'data'"));
    CHECK_THAT(says("workdir: data\nlinks: b"), has("'links' and 'workdir'"));
}

TEST_CASE("limits are kept to the letter") {
    const auto nested = [](std::size_t depth) {
        return "run: a\nx-a: &a " + repeat("[", depth - 1) + repeat("]", depth - 1);
    };
    CHECK(mistake(nested(64)) == "no mistake");
    CHECK_THAT(mistake(nested(65)), has("more than 64 deep"));
    CHECK_THAT(mistake(nested(64) + "\nx-b: [*a]"), has("more than 64 deep"));
    CHECK_THAT(mistake(repeat("[", 1'000'000)), has("more than 64 deep"));

    const std::string mebibyte = "run: a\n#" + std::string((1 << 20) - 8, 'x');
    CHECK(mistake(mebibyte) == "no mistake");
    CHECK_THAT(mistake(mebibyte + "x"), has("larger than 1 MiB"));

    const std::string hundred = "[" + repeat("1,", 100) + "]";
    const std::string matrix = "run: a\nmatrix:\n  A: " + hundred + "\n  B: " + hundred;
    CHECK(load_all(matrix).size() == 10'000);
    CHECK_THAT(mistake(matrix + "\n  C: [1, 2]"), has("more than 10000 runs"));
    CHECK_THAT(mistake(matrix + "\nsetup: " + std::string(100'000, 'x')), has("over 128 MiB"));
}

TEST_CASE("what doubles at each step is stopped early") {
    std::string aliases = "run: a\nx-0: &0 [a]\n";
    std::string variables = "run: a\nenv:\n  V0: a\n";
    for (int i = 1; i < 60; ++i) {
        const std::string now = std::to_string(i);
        const std::string last = std::to_string(i - 1);
        aliases.append("x-").append(now).append(": &").append(now).append(" [");
        aliases.append(repeat("*" + last + ", ", 2)).append("]\n");
        variables.append("  V").append(now).append(": ").append(repeat("${V" + last + "}", 2)) +=
            '\n';
    }
    CHECK_THAT(mistake(aliases), has("more than 100000 nodes"));
    CHECK_THAT(mistake(variables), has("longer than 1 MiB"));
    CHECK_THAT(
        mistake("x-a: &a " + std::string(500'000, 'x') + "\nrun: [" + repeat("*a,", 999) + "]"),
        has("more than 128 MiB"));
}

}  // namespace faultrun::scenario::test
