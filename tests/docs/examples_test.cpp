#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "cli/arguments.hpp"
#include "docs/pages.hpp"
#include "scenario/load.hpp"
#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"
#include "sys/text.hpp"

namespace faultrun::test {
namespace {

using Lines = std::vector<std::string>;

Lines matches(const std::string& text, const std::string& pattern) {
    const RE2 regex(pattern);
    re2::StringPiece rest(text);
    Lines found;
    for (std::string match; RE2::FindAndConsume(&rest, regex, &match);) found.push_back(match);
    return found;
}

// The other YAML is for CI services, where a job may be called `faults`.
bool is_scenario(const Block& block) {
    if (block.language != "yaml") return false;
    const YAML::Node top = YAML::Load(block.text);
    return top.IsMap() &&
           (top["run"] || top["expect"] || (top["faults"] && top["faults"].IsSequence()));
}

// Each value, on a line of its own.
std::string values_of(const YAML::Node& node) {
    if (node.IsScalar()) return node.Scalar() + '\n';
    std::string text;
    for (const auto& item : node) text += values_of(node.IsMap() ? item.second : item);
    return text;
}

std::string shell_text(const Block& block) {
    if (block.language == "sh") return block.text;
    if (block.language == "yaml" && !is_scenario(block)) return values_of(YAML::Load(block.text));
    std::string text;
    for (const Exchange& exchange : exchanges(block)) text += exchange.command + '\n';
    return text;
}

// What follows each `faultrun` that stands where a command does. Every variable is taken to be 1.
Lines argument_lists(const std::string& script) {
    std::string text = sys::replaced(script, "\\\n", "");
    RE2::GlobalReplace(&text, R"(\$\{\{.*?\}\}|\$\(\(.*?\)\)|\$\{\w+\}|\$\w+)", "1");
    return matches(text, R"((?m)(?:^|[|;&]) *(?:\w+=\S* +)*(?:\S*/)?faultrun)"
                         R"(((?: +(?:'[^']*'|"[^"]*"|[^\s'"|;&<>#])+)+))");
}

void check_usage(const std::string& list) {
    const Ran split = Workspace().shell("printf '%s\\0'" + list);
    Lines words;
    for (const auto word : sys::split(split.out, '\0')) words.emplace_back(word);
    for (const std::string& fault : cli::parse_arguments(words).injections)
        scenario::parse_inject(fault);
}

std::string without_times(std::string line) {
    RE2::GlobalReplace(&line, R"(\s*\+?[\d.]+ ?(s|ms|µs)\b\s*)", " TIME ");
    return line;
}

bool is_verdict(const std::string& line) {
    return RE2::PartialMatch(line, "^(PASS|FAIL|INCONCLUSIVE|ERROR) ");
}

// A page may leave lines out. Those that it shows must come, in its order.
void check_exchange(const Workspace& here, const Exchange& exchange) {
    // pip builds in the folder that it is given.
    const sys::TempFolder checkout;
    sys::copy_tree(SOURCE_DIR "/python", checkout.path() / "python");
    const Ran ran = here.shell("exec 2>&1\nCHECKOUT=" + sys::shell_quote(checkout.path().native()) +
                               '\n' + exchange.command);
    INFO("$ " << exchange.command << '\n' << ran.out);
    Lines printed;
    for (const auto line : sys::split(ran.out, '\n'))
        printed.push_back(without_times(std::string(line)));
    auto at = printed.begin();
    int status = 0;
    for (const std::string& line : exchange.shown) {
        if (sys::trim(line) == "...") continue;
        INFO("the page shows: " << line);
        at = std::find(at, printed.end(), without_times(line));
        REQUIRE((at++ != printed.end()));
        if (line.starts_with("FAIL ")) status = 1;
    }
    CHECK(ran.status == status);
}

TEST_CASE("every scenario in the manual is valid") {
    int checked = 0;
    for (const Page& page : manual()) {
        for (const Block& block : page.blocks) {
            if (!is_scenario(block)) continue;
            const Workspace here;
            const YAML::Node top = YAML::Load(block.text);
            const std::string files = (top["files"] ? values_of(top["files"]) : "") +
                                      (top["links"] ? values_of(top["links"]) : "");
            for (const auto file : sys::split(files, '\n')) {
                if (file != "." && !file.starts_with('!')) here.write(std::string(file), "");
            }
            // A fragment has no `run`.
            here.write("s.yaml", block.text + (top["run"] ? "" : "run: ./app\n"));
            const Ran ran = here.shell("faultrun validate s.yaml");
            INFO(block.place << '\n' << ran.err);
            CHECK(ran.status == 0);
            ++checked;
        }
    }
    CHECK(checked >= 6);
}

TEST_CASE("every command in the manual is good usage") {
    int checked = 0;
    for (const Page& page : manual()) {
        std::string script;
        for (const Block& block : page.blocks) script += shell_text(block);
        // Other commands in the prose have placeholders.
        for (const std::string& command : matches(page.prose, "`(faultrun --inject ['\"][^`]*)`"))
            script += command + '\n';
        for (const std::string& list : argument_lists(script)) {
            INFO(page.name << ": faultrun" << list);
            CHECK_NOTHROW(check_usage(list));
            ++checked;
        }
    }
    CHECK(checked >= 20);
}

TEST_CASE("a page that gives its files goes as it shows") {
    int verdicts = 0;
    for (const Page& page : manual()) {
        if (std::ranges::all_of(page.blocks, &std::string::empty, &Block::file)) continue;
        const Workspace here;
        for (const Block& block : page.blocks) {
            INFO(block.place);
            if (!block.file.empty()) here.write(block.file, block.text);
            for (const Exchange& exchange : exchanges(block)) {
                check_exchange(here, exchange);
                verdicts += std::ranges::any_of(exchange.shown, is_verdict) ? 1 : 0;
            }
        }
    }
    CHECK(verdicts >= 3);
}

TEST_CASE("commands on the bundled scenarios or on any in.txt give the verdicts shown") {
    int checked = 0;
    for (const Page& page : manual()) {
        for (const Block& block : page.blocks) {
            for (Exchange exchange : exchanges(block)) {
                // The rest depends on the input and on how the program was built.
                std::erase_if(exchange.shown, std::not_fn(is_verdict));
                if (exchange.shown.empty() ||
                    !RE2::PartialMatch(exchange.command, R"(^faultrun .*\b(scenarios/|in\.txt))"))
                    continue;
                ++checked;
                const Workspace here;
                if (exchange.command.find(" lz4 ") != std::string::npos &&
                    here.shell("lz4 --version | grep -F v1.9.4").status != 0) {
                    skip("the example is a bug of lz4 1.9.4, which is not installed");
                    continue;
                }
                here.shell("ln -s \"$SOURCE_DIR/scenarios\" . && seq 20000 >in.txt");
                INFO(block.place);
                check_exchange(here, exchange);
            }
        }
    }
    CHECK(checked >= 1);
}

}  // namespace
}  // namespace faultrun::test
