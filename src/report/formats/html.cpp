#include "report/formats/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/formats/digest.hpp"
#include "report/formats/html_style.hpp"
#include "report/formats/terminal.hpp"
#include "report/output_files.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

constexpr std::size_t output_limit = 16 << 10;
constexpr std::size_t line_limit = 1000;
constexpr std::size_t story_lines = 40;
constexpr std::size_t groups_open = 3;
constexpr std::size_t note_limit = 100;
// Runs are shown in full until these are spent. Repeats have their own, so that the many runs of
// one bug cannot crowd out the first run of another.
constexpr std::size_t first_runs_budget = 6 << 20;
constexpr std::size_t repeats_budget = 2 << 20;

std::string line_of(const std::string& text) {
    return html_text(both_ends(text, line_limit));
}

std::string titled(const char* title, const std::string& html) {
    return html.empty() ? "" : fmt::format("<h3>{}</h3>\n{}", title, html);
}

std::string story(const Run& run) {
    std::string html;
    for (const Section& section : run.story) {
        // These two have places of their own.
        if (section.role() == Section::Role::replay || section.role() == Section::Role::timeline)
            continue;
        html += fmt::format("<dt>{}</dt><dd>", line_of(section.label));
        const Texts& lines = section.lines;
        for (std::size_t i = 0; i < lines.size(); ++i) {
            if (lines.size() > story_lines && i == story_lines / 2) {
                html +=
                    fmt::format("<div>({} more in report.json)</div>", lines.size() - story_lines);
                i = lines.size() - story_lines / 2;
            }
            html += fmt::format("<div>{}</div>", line_of(lines[i]));
        }
        html += "</dd>\n";
    }
    return html.empty() ? "" : "<dl>" + html + "</dl>\n";
}

std::string outputs(const Run& run, const std::string& out) {
    std::string html;
    std::vector<OutputFile> files = other_outputs(run);
    files.insert(files.begin(),
                 {program_output(run, Stream::err), program_output(run, Stream::out)});
    for (const OutputFile& file : files) {
        const std::string text = output_of(run, out, file, output_limit);
        if (text.empty()) continue;
        // A parser drops the line break that follows <pre>, so the program's own first one stays.
        html += fmt::format("<details><summary>{}</summary><pre>\n{}</pre></details>\n", file.file,
                            html_text(text));
    }
    return html;
}

std::string link(const Run& run, const char* file) {
    return fmt::format(R"(<a href="./{0}/{1}">{1}</a> )", html_text(folder_name(run.report)), file);
}

std::string replay(const Run& run) {
    if (run.verdict == judge::Verdict::error) return "";
    return fmt::format("<code class=\"replay\">{}</code>", html_text(replay_command(run)));
}

std::string label(const Run& run) {
    return fmt::format("{} <small>{:.1f}s</small>", line_of(run.name), run.total_seconds());
}

std::string whole_run(const Run& run, const std::string& out) {
    std::string html = run.description.empty() ? "" : "<p>" + line_of(run.description) + "</p>\n";
    html += story(run) + replay(run) + titled("Calls and cuts", cuts_html(run)) +
            titled("Timeline", timeline_html(run)) + titled("Stacks", stacks_html(run)) +
            titled("Output", outputs(run, out));
    html += "<p class=\"files\">";
    for (const char* file : {"report.json", "replay.yaml", "stdout.txt", "stderr.txt"})
        html += link(run, file);
    for (const OutputFile& output : other_outputs(run)) html += link(run, output.file.c_str());
    if (run.cut && !run.cut->saved.empty()) html += link(run, saved_state_folder);
    return html + "</p>\n";
}

std::string brief_run(const Run& run) {
    return fmt::format("<div class=\"brief\">{} {}{}</div>\n", label(run), link(run, "report.json"),
                       replay(run));
}

// A run may be folded away or shown in brief, so the notes have a place at the top too.
std::string notes_html(const Summary& summary) {
    std::map<std::string, Group> runs_with;
    for (const Run& run : summary.runs) {
        for (const std::string& note : run.notes) runs_with[note].push_back(&run);
    }
    for (const std::string& note : summary.explore ? summary.explore->notes : Texts{})
        runs_with.try_emplace(note);
    if (runs_with.empty()) return "";
    std::string html = "<section class=\"group map notes\"><h2>Notes</h2><ul>\n";
    std::size_t shown = 0;
    for (const auto& [note, runs] : runs_with) {
        if (++shown > note_limit) break;
        const std::string name = runs.empty() ? "explore" : runs.front()->name;
        html += fmt::format("<li>{} <small>{}{}</small></li>\n", line_of(note), line_of(name),
                            runs.size() > 1 ? fmt::format(" and {} more", runs.size() - 1) : "");
    }
    if (shown > note_limit)
        html += fmt::format("<li>{} more in summary.json</li>\n", runs_with.size() - note_limit);
    return html + "</ul></section>\n";
}

struct Spent {
    std::size_t on_first_runs = 0;
    std::size_t on_repeats = 0;
};

std::string group_html(const Group& group, bool open, const std::string& out, Spent& spent) {
    const Run& first = *group.front();
    const bool one_name =
        std::ranges::all_of(group, [&](const Run* run) { return run->name == first.name; });
    const std::string name = line_of(first.name) + (one_name ? "" : " <small>and others</small>");
    std::string html = fmt::format(
        "<details class=\"group {0}\"{1}><summary><span class=\"verdict\">{0}</span> <h2>{2}</h2> "
        "<span class=\"headline\">{3}</span> <small>{4} "
        "<code>{5}</code></small></summary>\n",
        verdict_name(first.verdict), open ? " open" : "", name, line_of(first.headline),
        sys::counted(group.size(), "run"), html_text(first.signature));
    if (spent.on_first_runs < first_runs_budget) {
        const std::string run = whole_run(first, out);
        spent.on_first_runs += run.size();
        html += "<div class=\"run\">" + run + "</div>\n";
    } else {
        html += brief_run(first);
    }
    if (group.size() == 1) return html + "</details>\n";
    html += fmt::format("<details class=\"others\"><summary>{} more with this {}</summary>\n",
                        group.size() - 1, first.signature.empty() ? "error" : "signature");
    for (std::size_t i = 1; i < group.size(); ++i) {
        if (spent.on_repeats >= repeats_budget) {
            html += brief_run(*group[i]);
            continue;
        }
        const std::string run = whole_run(*group[i], out);
        spent.on_repeats += run.size();
        html += fmt::format("<details><summary>{}</summary><div class=\"run\">{}</div></details>\n",
                            label(*group[i]), run);
    }
    return html + "</details></details>\n";
}

}  // namespace

std::string index_html(const Summary& summary, const std::string& out) {
    std::string html = fmt::format(R"(<!DOCTYPE html>
<!-- Written by faultrun -->
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>faultrun: {0}</title>
<style>{1}</style>
<header><h1>faultrun</h1><p>{0}</p></header>
<main>
)",
                                   html_text(totals_of(summary)), html_style);
    html += notes_html(summary);
    const std::vector<Group> groups = groups_of(summary.runs);
    Spent spent;
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const Run& first = *groups[i].front();
        const bool is_minor = first.verdict == judge::Verdict::pass || first.finding.names_cause;
        html += group_html(groups[i], i == 0 || (i < groups_open && !is_minor), out, spent);
    }
    return html + grid_html(summary) +
           "</main>\n<footer>A replay brings back the faults, not the scheduling of threads. "
           "Thread 1.2:3 is the third thread of the program's second child.</footer>\n</html>\n";
}

}  // namespace faultrun::report
