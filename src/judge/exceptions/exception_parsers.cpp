#include "judge/exceptions/exception_parsers.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "judge/exceptions/trace_text.hpp"
#include "model/frame.hpp"
#include "model/go_sources.hpp"
#include "sys/file_url.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

using sys::contains;
using sys::npos;
using Text = std::string_view;
using Fate = Exception::Fate;

constexpr int uncaught_status = 1;  // In Python, Node and Java.
constexpr int go_panic_status = 2;
constexpr int rust_panic_status = 101;
// Node marks the place of an error only within this many columns.
constexpr std::size_t node_marked_columns = 1000;

// A header from the first word on that names an error class, as a logger may write before it.
std::optional<Exception> find_header(const char* language, Text line) {
    for (; !line.empty(); line = after(line, " ")) {
        const Text word = before(before(line, " "), ":");
        if (word.ends_with("Error") || word.ends_with("Exception") || word.ends_with("Throwable")) {
            if (auto exception = parse_header(language, line)) return exception;
        }
    }
    return std::nullopt;
}

bool cpp_what(Scan& scan, Text line) {
    const bool is_what = line.starts_with("  what():");
    if (is_what) scan.current.message = sys::trim(after(line, ":"));
    scan.settle();
    return is_what;
}

void open_cpp(Scan& scan, Text line) {
    const auto begin = [&](Text name, Text message, Scan::Continuation next) {
        scan.begin({.language = "C++",
                    .type = std::string(name),
                    .message = std::string(message),
                    .fate = Fate::fatal},
                   true, next);
    };
    const Text type = after(line, "terminate called after throwing an instance of '");
    const Text abi = line.substr(std::min(line.find("libc++abi: terminating"), line.size()));
    if (type.ends_with('\'')) {
        begin(type.substr(0, type.size() - 1), "", cpp_what);
    } else if (const Text rest = after(abi, " exception of type "); !rest.empty()) {
        begin(before(rest, ": "), after(rest, ": "), nullptr);
    } else if (!abi.empty() || line.ends_with("terminate called without an active exception")) {
        begin("terminate", "", nullptr);
    }
}

void note_python_frame(Scan& scan, Text line) {
    note_python_place(scan.current, before(after(line, "\""), "\", line "),
                      before(after(line, "\", line "), ","));
}

bool python_summary(Scan& scan, Text line) {
    const auto header = parse_header("Python", line);
    if (!header) return false;
    scan.current.type = header->type;
    scan.current.message = header->message;
    return scan.complete();
}

bool python_frames(Scan& scan, Text line) {
    if (!line.starts_with(scan.margin)) return false;
    line.remove_prefix(scan.margin.size());
    if (!line.starts_with(' ')) return python_summary(scan, line);
    if (line.starts_with("  File \"")) note_python_frame(scan, line);
    scan.keep_waiting();
    return true;
}

// A group's box, or a tag such as "[rank0]: ", stands before every line as it does here.
bool python_first_frame(Scan& scan, Text line) {
    if (!contains(line, "  File \"")) {
        scan.settle();
        return false;
    }
    scan.margin = before(line, "  File \"");
    // A traceback starts at the frame that caught the exception, if one did.
    const bool outermost =
        line.ends_with(", in <module>") || line.ends_with(", in _run_module_as_main");
    if (outermost && scan.current.fate == Fate::unknown) scan.current.fate = Fate::outermost;
    scan.await(python_frames);
    return python_frames(scan, line);
}

void open_python(Scan& scan, Text line) {
    // The members of a group are drawn inside its box.
    if (contains(line, "| Traceback") || contains(line, "| Exception Group Traceback")) return;
    const bool chained = scan.back(2).ends_with("another exception occurred:") ||
                         scan.back(2).ends_with("direct cause of the following exception:");
    if (!chained) {
        const Text name = after(scan.back(1), "Exception in thread ");
        scan.chain_thread = name.ends_with(':') ? name.substr(0, name.size() - 1) : "";
    }
    Exception exception{.language = "Python", .thread_name = scan.chain_thread};
    if (chained) {
        if (scan.current.fate == Fate::ignored) exception.fate = Fate::ignored;
        exception.fatal_status = scan.current.fatal_status;
    } else if (scan.back(1).starts_with("Exception ignored ")) {
        exception.fate = Fate::ignored;
    } else if (scan.back(1).starts_with("Process ") && scan.back(1).ends_with(':')) {
        // This is how multiprocessing reports what ends one of its children.
        exception.fatal_status = uncaught_status;
    }
    scan.begin(std::move(exception), false, python_first_frame);
}

bool python_syntax_error(Scan& scan, Text line) {
    if (line.starts_with("    ")) return true;
    const Text type = before(line, ":");
    if (type == "SyntaxError" || type == "IndentationError" || type == "TabError") {
        return python_summary(scan, line);
    }
    scan.settle();
    return false;
}

// A script that does not compile gets no header, and a frame with no function.
void open_python_syntax_error(Scan& scan, Text line) {
    if (contains(line, ", in ") || !contains(line, "\", line ")) return;
    scan.begin({"Python"}, false, python_syntax_error);
    note_python_frame(scan, line);
}

bool rust_old_location(Scan& scan, Text line) {
    const std::size_t at = line.rfind("', ");
    if (at != npos) scan.current.location = without_column(line.substr(at + 3));
    return !scan.current.location.empty() && scan.complete();
}

bool rust_message(Scan& scan, Text line) {
    scan.current.message = line;
    return scan.complete();
}

void open_rust(Scan& scan, Text line) {
    const Text place = after(line, " panicked at ");
    const Text thread = after(before(line, " panicked at "), "thread '");
    if (!contains(thread, "'")) return;
    Exception panic{"Rust", "panic", {}, {}, std::string(thread.substr(0, thread.rfind('\'')))};
    panic.fatal_status = rust_panic_status;
    if (place.starts_with('\'')) {
        // Before Rust 1.73 the message came first, in quotes.
        panic.message = place.substr(1, place.rfind("', ") - 1);
        scan.begin(panic, true, rust_old_location);
        rust_old_location(scan, place);
    } else if (place.ends_with(':')) {
        panic.location = without_column(place.substr(0, place.size() - 1));
        if (!panic.location.empty()) scan.begin(panic, true, rust_message);
    }
}

// A frame is written "at loader/module@version/package.Class.method(File.java:1)", where all
// before the package may be missing.
bool is_users_java_frame(const Scan& scan, Text line) {
    const Text call = before(after(line, "at "), "(");
    const Text name = sys::base_name(call.substr(0, call.rfind('.')));
    const auto is_jdks = [](Text it) {
        return it.starts_with("java.") || it.starts_with("jdk.") || it.starts_with("sun.");
    };
    return is_file_line(before(after(line, "("), ")")) && !is_jdks(call) && !is_jdks(name) &&
           (!scan.is_users_class || scan.is_users_class(name));
}

// The rest of a trace that already counts, with its causes. It claims no line.
bool java_callers(Scan& scan, Text line) {
    if (line.starts_with("\tat ") && is_users_java_frame(scan, line)) {
        scan.relocate(before(after(line, "("), ")"));
        scan.settle();
    } else if (line.starts_with('\t') || line.starts_with("Caused by: ")) {
        scan.keep_waiting();
    } else {
        scan.settle();
    }
    return false;
}

bool java_frames(Scan& scan, Text line) {
    if (line.starts_with("\tat ")) {
        const Text place = before(after(line, "("), ")");
        if (!is_file_line(place)) return true;
        scan.current.location = place;
        if (is_users_java_frame(scan, line)) return scan.complete();
    } else if (!line.starts_with("Caused by: ")) {
        return false;
    }
    scan.complete();
    scan.await(java_callers);
    return true;
}

void open_java(Scan& scan, Text line) {
    const Text rest = after(line, "Exception in thread \"");
    auto exception = parse_header("Java", after(rest, "\" "));
    if (!exception) return;
    exception->thread_name = before(rest, "\" ");
    if (exception->thread_name == "main") exception->fatal_status = uncaught_status;
    scan.begin(*exception, true, java_frames);
}

void open_java_frames(Scan& scan, Text line) {
    if (!contains(line, "(")) return;
    for (std::size_t up = 1; up <= scan.unclaimed(); ++up) {
        const Text earlier = scan.back(up);
        if (earlier.starts_with("\tat ") || earlier.starts_with("Caused by: ") ||
            earlier.starts_with("\tSuppressed: ") || contains(earlier, "Thread.State: ")) {
            return;
        }
        const auto exception = find_header("Java", earlier);
        if (!exception || (up > 1 && !contains(exception->type, "."))) continue;
        scan.begin(*exception, true, java_frames);
        java_frames(scan, line);
        return;
    }
}

std::string node_place(Text frame) {
    Text place = before(after(frame, "at "), " {");
    if (place.starts_with("async ")) place = after(place, " ");
    if (place.ends_with(')')) place = after(place.substr(0, place.size() - 1), " (");
    return std::string(without_column(place));
}

// The place with a path, where an ES module has a URL. Empty unless it is in the user's code.
std::string users_node_place(Text place) {
    if (place.empty() || place.starts_with("node:") || place.starts_with("eval at ") ||
        is_library_file(place))
        return "";
    const std::size_t colon = place.rfind(':');
    return sys::path_of_url(place.substr(0, colon)) + std::string(place.substr(colon));
}

// The frames of a trace that already counts. It claims no line.
bool node_callers(Scan& scan, Text line) {
    const bool is_frame = line.starts_with("    at ");
    const std::string place = is_frame ? users_node_place(node_place(line)) : "";
    if (!place.empty()) scan.relocate(place);
    if (!is_frame || !place.empty()) scan.settle();
    return false;
}

bool node_frames(Scan& scan, Text line) {
    if (line.starts_with("Node.js v") || line.starts_with("(Use `node --trace-uncaught")) {
        return scan.complete();
    }
    if (!line.starts_with("    at ")) {
        // Under a banner, the message or the thrown object may have any number of lines.
        if (line.starts_with("  ") || scan.current.fatal_status != 0) scan.keep_waiting();
        return false;
    }
    if (node_place(line).empty()) return true;
    scan.current.location = node_place(line);
    scan.current.released_location.reset();
    scan.complete();
    scan.await(node_callers);
    node_callers(scan, line);
    return true;
}

bool node_header(Scan& scan, Text line) {
    if (line.empty()) return true;
    // An error without frames is shown in brackets, and its properties after them.
    const Text bare = line.starts_with('[') ? line.substr(1, line.rfind(']') - 1) : line;
    // Only an Error object is set off by an empty line.
    const auto header = scan.back(1).empty() ? parse_header("Node", bare) : std::nullopt;
    scan.current.type = header ? header->type : "thrown value";
    scan.current.message = header ? header->message : std::string(line);
    scan.await(node_frames);
    return false;
}

// What nothing caught comes under its place, its source line and a caret. Far out in a long
// line there is no caret, and only the blanks that would lead up to it.
void open_node_banner(Scan& scan, Text line) {
    if (line.find_first_not_of(" \t^") != npos || !is_file_line(scan.back(2))) return;
    scan.begin({.language = "Node",
                .location = std::string(scan.back(2)),
                .fatal_status = uncaught_status},
               false, node_header);
    if (std::string place = users_node_place(scan.back(2)); !place.empty())
        scan.current.relocate(std::move(place));
}

void open_node_frames(Scan& scan, Text line) {
    for (std::size_t up = 1; up <= scan.unclaimed(); ++up) {
        const Text earlier = scan.back(up);
        if (earlier.starts_with("    at ") || earlier.starts_with("Trace") ||
            earlier.starts_with("Emitted '") || contains(earlier, "Warning: ")) {
            return;
        }
        const auto exception = find_header("Node", earlier);
        if (!exception || (up > 1 && !earlier.starts_with(exception->type))) continue;
        scan.begin(*exception, false, node_frames);
        node_frames(scan, line);
        return;
    }
}

// The runtime's own frames are the same for every panic.
bool go_frames(Scan& scan, Text line) {
    if (line.empty() && !scan.current.location.empty()) return scan.complete();
    if (!line.starts_with('\t')) return line.starts_with("goroutine ");
    scan.keep_waiting();
    const Text function = scan.back(1);
    const Text place = before(before(line.substr(1), " +0x"), " fp=");
    // The program asked for this trace itself.
    if (function.starts_with("runtime/debug.")) scan.current.fatal_status = 0;
    if (function.starts_with("runtime.") || function.starts_with("runtime/debug.") ||
        function.starts_with("panic(") || function.starts_with("internal/runtime/") ||
        !is_file_line(place)) {
        return true;
    }
    if (scan.current.location.empty()) scan.current.location = place;
    if (is_go_library_call(function, place)) return true;
    scan.current.relocate(std::string(place));
    return scan.complete();
}

void note_go_header(Scan& scan, Text line) {
    // A panic during a panic is indented under the first.
    if (line.starts_with('\t')) return;
    for (const Text mark : {"panic: ", "fatal error: "}) {
        if (!contains(line, mark)) continue;
        scan.go_header = {.language = "Go",
                          .type = std::string(before(mark, ":")),
                          .message = std::string(before(after(line, mark), " [recovered")),
                          .fatal_status = go_panic_status};
        return;
    }
}

void open_go(Scan& scan, Text line) {
    if (!line.ends_with(':') || !scan.back(1).empty()) return;
    if (auto header = std::exchange(scan.go_header, {}))
        scan.begin(std::move(*header), true, go_frames);
}

// Go's runtime catches a signal that would be fatal, as one in C code is, and exits by itself. It
// prints "SIGSEGV: segmentation violation", and then the program counter.
void open_go_signal(Scan& scan, Text line) {
    const Text header = scan.back(1);
    const Text named = header.substr(std::min(header.rfind("SIG"), header.size()));
    const Text name = before(named, ": ");
    const auto signal = sys::signal_number(name);
    if (!signal || !contains(line, " m=")) return;
    scan.go_header.reset();
    scan.begin({.language = "Go",
                .type = std::string(name),
                .message = std::string(after(named, ": ")),
                .fate = Fate::fatal,
                .signal = *signal},
               true, go_frames);
}

}  // namespace

void open_exception(Scan& scan, Text line) {
    note_go_header(scan, line);
    if (open_sanitizer_report(scan, line) || open_rich_traceback(scan, line)) return;
    if (line.ends_with("Traceback (most recent call last):")) return open_python(scan, line);
    if (line.starts_with("  File \"")) return open_python_syntax_error(scan, line);
    if (line.starts_with("    at ")) return open_node_frames(scan, line);
    if (line.starts_with("\tat ")) return open_java_frames(scan, line);
    if (line.starts_with("goroutine ") || line == "runtime stack:") return open_go(scan, line);
    if (line.starts_with("PC=0x")) return open_go_signal(scan, line);
    if (line.ends_with('^') || (line.size() >= node_marked_columns && sys::trim(line).empty()))
        return open_node_banner(scan, line);
    if (contains(line, "Exception in thread \"")) return open_java(scan, line);
    if (contains(line, " panicked at ")) return open_rust(scan, line);
    if (contains(line, "terminat")) return open_cpp(scan, line);
}

}  // namespace faultrun::judge
