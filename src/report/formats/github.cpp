#include "report/formats/ci.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "report/formats/digest.hpp"
#include "report/formats/terminal.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

// GitHub shows ten annotations of a step, cuts each at 4096 characters, and drops the whole of a
// summary that is over 1 MiB.
constexpr std::size_t annotation_limit = 10;
constexpr std::size_t message_limit = 3900;
constexpr off_t summary_limit = 1 << 20;
constexpr std::size_t step_story_limit = 16 << 10;
constexpr std::size_t stories_shown = 50;

struct Place {
    std::string file;
    int line = 0;
};

// `run` is a Run or a RecoveryEntry.
template <class Entry>
void add_places(std::vector<Place>& places, const Entry& run) {
    const auto add_stacks = [&](const auto& owners) {
        for (const auto& owner : owners) {
            for (const model::Frame& frame : owner.stack.frames) {
                if (!is_library(frame) && frame.line > 0)
                    places.push_back({frame.file, frame.line});
            }
        }
    };
    add_stacks(run.injections);
    for (const ExceptionEntry& exception : run.exceptions) {
        const std::string& location = exception.location;
        Place place{location.substr(0, location.find(':'))};
        if (place.file.size() == location.size()) continue;
        std::from_chars(&location[place.file.size() + 1], &location[location.size()], place.line);
        if (place.line > 0) places.push_back(place);
    }
    add_stacks(run.tasks);
    add_stacks(run.blocked);
    add_stacks(run.processes);
}

// The places that explain the run, best first.
std::vector<Place> places_of(const Run& run) {
    std::vector<Place> places;
    if (const RecoveryEntry* recovery = run.failed_recovery()) add_places(places, *recovery);
    add_places(places, run);
    if (run.recovery) add_places(places, *run.recovery);
    return places;
}

// Empty unless this is a file beneath `workspace`.
std::string within(const fs::path& workspace, const fs::path& file) {
    std::error_code error;
    const fs::path real = fs::canonical(file, error);
    if (error || !fs::is_regular_file(real, error)) return "";
    const fs::path relative = real.lexically_relative(workspace);
    return relative.empty() || *relative.begin() == ".." ? "" : relative.native();
}

Place source_of(const Run& run, const fs::path& workspace) {
    const std::string copy = run.ran_in + '/';
    const fs::path original = !run.scenario_dir.empty() ? fs::path(run.scenario_dir)
                                                        : fs::path(run.scenario).parent_path();
    for (const Place& place : places_of(run)) {
        // Packages may be installed in the workspace, but the repository has no such files.
        if (place.file.find("/site-packages/") != std::string::npos ||
            place.file.find("/node_modules/") != std::string::npos)
            continue;
        std::string file = within(workspace, original / place.file);
        if (file.empty() && copy != "/" && place.file.starts_with(copy))
            file = within(workspace, original / place.file.substr(copy.size()));
        if (!file.empty()) return {file, place.line};
    }
    return {within(workspace, run.scenario), 1};
}

std::string as_data(const std::string& text) {
    return sys::replaced(sys::replaced(inert(visible(text)), "%", "%25"), "\n", "%0A");
}

std::string as_property(const std::string& text) {
    return sys::replaced(sys::replaced(as_data(text), ":", "%3A"), ",", "%2C");
}

std::string times(const Group& group) {
    return group.size() > 1 ? fmt::format(" ({} runs)", group.size()) : "";
}

std::string short_name(const Run& run) {
    return sys::printable(sys::replaced(both_ends(run.name, 200), "\n", " "));
}

// Markdown is not read within a line of HTML or a fence, and the program's text is nowhere else.
std::string section(const Group& group) {
    const Run& run = *group.front();
    const std::string story =
        visible(both_ends(run_line(run, false) + '\n' + story_text(run, false), step_story_limit));
    std::size_t longest = 2;
    std::size_t ticks = 0;
    for (const char c : story) {
        ticks = c == '`' ? ticks + 1 : 0;
        longest = std::max(longest, ticks);
    }
    return fmt::format(
        "<details open><summary><b>{0}</b> <code>{1}</code>{2}</summary>\n\n{3}text\n{4}{3}\n\n"
        "</details>\n\n",
        verdict_name(run.verdict), html_text(short_name(run)), times(group),
        std::string(longest + 1, '`'), story);
}

}  // namespace

std::string github_annotations(const Summary& summary, const std::string& workspace) {
    std::error_code error;
    const fs::path root = fs::canonical(workspace.empty() ? "." : workspace, error);
    std::string text;
    std::size_t count = 0;
    if (const std::string missing = missing_text(summary); !missing.empty()) {
        text = fmt::format("::error title=incomplete::{}\n",
                           as_data(both_ends(missing, message_limit)));
        ++count;
    }
    for (const std::string& doubt : summary.doubts()) {
        if (++count > annotation_limit) break;
        text += fmt::format("::warning title=inconclusive::{}\n",
                            as_data(both_ends(doubt, message_limit)));
    }
    for (const Group& group : groups_of(summary.runs)) {
        const Run& run = *group.front();
        if (run.verdict == judge::Verdict::pass || ++count > annotation_limit) break;
        const Place place = source_of(run, root);
        const std::string where =
            place.file.empty()
                ? ""
                : fmt::format("file={},line={},", as_property(place.file), place.line);
        text += fmt::format(
            "::{} {}title={}::{}\n",
            run.verdict == judge::Verdict::inconclusive ? "warning" : "error", where,
            as_property(short_name(run) + times(group)),
            as_data(both_ends(run_line(run, false) + story_text(run, false), message_limit)));
    }
    return text;
}

void append_step_summary(const Summary& summary, const std::string& file) {
    const sys::Fd fd = sys::open_file(file, O_WRONLY | O_APPEND | O_CREAT);
    const off_t room = summary_limit - std::max<off_t>(::lseek(fd.get(), 0, SEEK_END), 0);
    constexpr off_t last_line = 100;
    const std::string missing = missing_text(summary);
    std::string text = missing.empty()
                           ? fmt::format("\n### faultrun: {}\n\n", totals_of(summary))
                           : fmt::format("\n### faultrun: {}; incomplete\n\n<p>{}</p>\n\n",
                                         totals_line(summary.runs), html_text(missing));
    for (const std::string& doubt : summary.doubts())
        text += fmt::format("<p>inconclusive: {}</p>\n\n", html_text(sys::printable(doubt)));
    std::size_t shown = 0;
    std::size_t left_out = 0;
    for (const Group& group : groups_of(summary.runs)) {
        const Run& run = *group.front();
        if (run.verdict == judge::Verdict::pass) break;
        const std::string next = shown < stories_shown ? section(group) : "";
        if (!next.empty() && std::ssize(text) + std::ssize(next) + last_line <= room) {
            text += next;
            ++shown;
        } else {
            ++left_out;
        }
    }
    if (left_out > 0) text += fmt::format("{} more in `index.html`.\n", left_out);
    if (std::ssize(text) <= room) sys::write_all(fd.get(), text, file);
}

}  // namespace faultrun::report
