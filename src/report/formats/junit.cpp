#include "report/formats/ci.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "report/formats/digest.hpp"
#include "report/formats/terminal.hpp"
#include "report/output_files.hpp"

namespace faultrun::report {

namespace {

constexpr std::size_t story_limit = 32 << 10;
constexpr std::size_t case_output_limit = 8 << 10;
// GitLab refuses a file of 30 MB. Past this much text, a failure has only its replay command.
constexpr std::size_t text_budget = 4 << 20;

void set(pugi::xml_node node, const char* name, const std::string& value) {
    node.append_attribute(name) = visible(value).c_str();
}

// Jenkins reads the dots as a tree of packages.
std::string class_name(const Run& run) {
    std::string name = "faultrun";
    std::filesystem::path file = run.scenario;
    for (const auto& part : file.replace_extension()) {
        if (part.empty() || part == "/" || part == "." || part == "..") continue;
        std::string text = part;
        std::ranges::replace(text, '.', '_');
        name += '.' + text;
    }
    return name;
}

// The format has no place for the output of anything but the program, so that follows its stdout.
std::string stream_text(const Run& run, const std::string& out, Stream stream) {
    std::string text = output_of(run, out, program_output(run, stream), case_output_limit);
    if (stream == Stream::err) return text;
    for (const OutputFile& file : other_outputs(run)) {
        const std::string more = output_of(run, out, file, case_output_limit);
        if (!more.empty())
            text += fmt::format("{}==> {} <==\n{}", text.empty() ? "" : "\n", file.file, more);
    }
    return text;
}

// Returns the size of the text that it added.
std::size_t add_problem(pugi::xml_node test, const Run& run, const std::string& out, bool whole) {
    // `skipped` would leave the build green, so an inconclusive run is an error.
    const bool failed = run.verdict == judge::Verdict::fail;
    pugi::xml_node problem = test.append_child(failed ? "failure" : "error");
    set(problem, "type", failed ? run.outcome : std::string(verdict_name(run.verdict)));
    set(problem, "message", both_ends(run.headline, 1000));
    std::string text = run_line(run, false) + '\n';
    text += whole ? story_text(run, false) : replay_command(run) + '\n';
    text = visible(both_ends(text, story_limit));
    problem.text() = text.c_str();
    if (!whole) return 0;
    std::size_t size = text.size();
    for (const auto& [element, stream] :
         {std::pair("system-out", Stream::out), std::pair("system-err", Stream::err)}) {
        const std::string output = visible(stream_text(run, out, stream));
        if (!output.empty()) test.append_child(element).text() = output.c_str();
        size += output.size();
    }
    return size;
}

}  // namespace

std::string junit_xml(const Summary& summary, const std::string& out) {
    using enum judge::Verdict;
    pugi::xml_document document;
    pugi::xml_node declaration = document.append_child(pugi::node_declaration);
    set(declaration, "version", "1.0");
    set(declaration, "encoding", "UTF-8");
    document.append_child(pugi::node_comment).set_value(" Written by faultrun ");
    pugi::xml_node suites = document.append_child("testsuites");
    pugi::xml_node suite = suites.append_child("testsuite");

    std::map<std::string, std::size_t> uses;
    std::map<judge::Verdict, std::size_t> verdicts;
    std::size_t spent = 0;
    double time = 0;
    for (const Run& run : summary.runs) {
        // GitLab shows only one of the cases that share a name.
        const std::string group = class_name(run);
        std::string name = run.name;
        if (const std::size_t use = ++uses[fmt::format("{}\n{}", group, name)]; use > 1)
            name += fmt::format(" (run {})", use);
        pugi::xml_node test = suite.append_child("testcase");
        set(test, "name", name);
        set(test, "classname", group);
        set(test, "time", fmt::format("{:.3f}", run.total_seconds()));
        time += run.total_seconds();
        ++verdicts[run.verdict];
        if (run.verdict != pass) spent += add_problem(test, run, out, spent < text_budget);
    }
    const auto add_lack = [&](const char* name, const char* type, const std::string& text) {
        pugi::xml_node test = suite.append_child("testcase");
        set(test, "name", name);
        set(test, "classname", "faultrun");
        pugi::xml_node problem = test.append_child("error");
        set(problem, "type", type);
        set(problem, "message", text);
        problem.text() = visible(text).c_str();
        ++verdicts[error];
    };
    if (const std::string missing = missing_text(summary); !missing.empty()) {
        add_lack("every part is there", "incomplete", missing);
    } else if (summary.unfinished > 0) {
        add_lack("every run finishes", "unfinished", totals_of(summary));
    }
    if (const auto doubts = summary.doubts(); !doubts.empty()) {
        add_lack("explore comes to a verdict", "inconclusive",
                 fmt::format("{}", fmt::join(doubts, "; ")));
    }
    const std::size_t errors = verdicts[error] + verdicts[inconclusive];
    for (const pugi::xml_node& node : {suites, suite}) {
        set(node, "name", "faultrun");
        set(node, "tests", std::to_string(verdicts[pass] + verdicts[fail] + errors));
        set(node, "failures", std::to_string(verdicts[fail]));
        set(node, "errors", std::to_string(errors));
        set(node, "time", fmt::format("{:.3f}", time));
    }
    std::ostringstream text;
    document.save(text, "  ");
    return text.str();
}

}  // namespace faultrun::report
