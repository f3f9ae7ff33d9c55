// Python tracebacks that the library `rich` draws in a box.

#include <re2/re2.h>

#include <string>

#include "judge/exceptions/exception_parsers.hpp"
#include "judge/exceptions/trace_text.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

using re2::RE2;
using Text = std::string_view;

constexpr std::size_t longest_frame = 4096;

// A frame is "file:line in function", wrapped to the width of the box. The source lines and the
// local variables under it are indented, marked or boxed.
void read_row(Scan& scan, Text row) {
    static const RE2 other_row(R"(^(?: |❱|>|\\u2771|╭|│|╰|┌|└|\+-|\|))");
    static const RE2 frame(R"(^(.+):(\d+) ?in)");
    if (RE2::PartialMatch(row, other_row) || scan.wrapped.size() > longest_frame)
        return scan.wrapped.clear();
    scan.wrapped += sys::trim(row);
    std::string file;
    std::string number;
    if (!RE2::PartialMatch(scan.wrapped, frame, &file, &number)) return;
    note_python_place(scan.current, file, number);
    scan.wrapped.clear();
}

// The summary follows the box. A syntax error has a second box before it.
bool rich_rows(Scan& scan, Text line) {
    static const RE2 row_in_box(R"((?:│|\|) (.*)(?:│|\|) *)");
    static const RE2 edge(R"(^(?:╭|╰|┌|└|│|\+-|\|))");
    if (!line.starts_with(scan.margin)) return false;
    line.remove_prefix(scan.margin.size());
    if (std::string row; RE2::FullMatch(line, row_in_box, &row)) {
        read_row(scan, row);
    } else if (!RE2::PartialMatch(line, edge)) {
        const auto header = parse_header("Python", sys::trim(line));
        if (!header) return false;
        scan.current.type = header->type;
        scan.current.message = header->message;
        return scan.complete();
    }
    scan.keep_waiting();
    return true;
}

}  // namespace

bool open_rich_traceback(Scan& scan, Text line) {
    if (!sys::contains(line, "─ Trace") && !sys::contains(line, "- Trace")) return false;
    static const RE2 top(R"((.*?)(?:╭|┌|\+)[─-]+ (Trace[^─-]*?) ?[─-]+(?:╮|┐|\+) *)");
    std::string margin;
    std::string title;
    // A narrow box cuts its title short.
    if (!RE2::FullMatch(line, top, &margin, &title) ||
        !Text("Traceback (most recent call last)").starts_with(before(title, "…"))) {
        return false;
    }
    // The members of a group are drawn inside another box.
    if (margin.ends_with("│ ") || margin.ends_with("| ")) return true;
    scan.begin({.language = "Python", .fate = Exception::Fate::outermost}, false, rich_rows);
    // What a progress bar has left on the line stands before the top alone.
    scan.margin = sys::trim(margin).empty() || margin.ends_with(": ") ? margin : "";
    scan.wrapped.clear();
    return true;
}

}  // namespace faultrun::judge
