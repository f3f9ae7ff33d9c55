#include "judge/exceptions.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

using Text = std::string_view;
constexpr auto npos = Text::npos;

// Of a longer line, this much is kept at each end: a header may follow a progress bar.
constexpr std::size_t line_end_bytes = 2048;
// How many lines of message may stand between a header and its frames.
constexpr std::size_t reach = 32;

bool contains(Text text, Text part) {
    return text.find(part) != npos;
}

Text before(Text text, Text mark) {
    return text.substr(0, text.find(mark));
}

Text after(Text text, Text mark) {
    const std::size_t at = text.find(mark);
    return at == npos ? Text() : text.substr(at + mark.size());
}

// Removes ":123" from the end, if it is there.
bool drop_number(Text& text) {
    const std::size_t colon = text.find_last_not_of("0123456789");
    if (colon == npos || text[colon] != ':' || colon + 1 == text.size()) return false;
    text = text.substr(0, colon);
    return true;
}

bool is_file_line(Text text) {
    return drop_number(text) && !text.empty();
}

// "file:line" from "file:line:column", or nothing.
Text without_column(Text text) {
    return drop_number(text) && is_file_line(text) ? text : Text();
}

bool is_class_name(Text text) {
    const auto fits = [](unsigned char c) {
        return c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') ||
               Text("_.$<>").find(static_cast<char>(c)) != npos;
    };
    return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

// "Type: message", "Type", or Node's "Type [CODE]: message".
std::optional<Exception> parse_header(const char* language, Text line) {
    const Text type = before(before(line, ":"), " [");
    // Python puts the module's name first, and a module's file may have any name.
    const bool qualified = Text(language) == "Python" && !contains(type, " ");
    if (!is_class_name(qualified ? type.substr(type.rfind('.') + 1) : type)) return std::nullopt;
    return Exception{language, std::string(type), std::string(sys::trim(after(line, ":")))};
}

// The same from the first word on that names an error class, as a logger may write before it.
std::optional<Exception> find_header(const char* language, Text line) {
    for (; !line.empty(); line = after(line, " ")) {
        const Text word = before(before(line, " "), ":");
        if (word.ends_with("Error") || word.ends_with("Exception") || word.ends_with("Throwable")) {
            if (auto exception = parse_header(language, line)) return exception;
        }
    }
    return std::nullopt;
}

void drop_middle(std::string& line) {
    if (line.size() > 2 * line_end_bytes)
        line.erase(line_end_bytes, line.size() - 2 * line_end_bytes);
}

void drop_colours(std::string& line) {
    for (auto at = line.find("\x1b["); at != npos; at = line.find("\x1b[", at)) {
        const std::size_t last = line.find_first_not_of("0123456789;?", at + 2);
        line.erase(at, last == npos ? npos : last - at + 1);
    }
}

// Finds exceptions in whole lines. A runtime's own wording opens one; frames with no such wording
// before them send it back through the recent lines for their header.
class Recogniser {
public:
    void read(Text line) {
        if (awaited_ != nullptr && ++waited_ > reach) settle();
        if (awaited_ == nullptr || !(this->*awaited_)(line)) open(line);
        recent_[count_++ % reach] = line;
    }

    /// Stops waiting for more of the current exception.
    void settle() {
        if (certain_) {
            found_.push_back(current_);
            claimed_ = count_;
        }
        awaited_ = nullptr;
        certain_ = false;
    }

    std::vector<Exception> take() { return std::exchange(found_, {}); }

private:
    // Returns whether the line was part of the current exception.
    using Continuation = bool (Recogniser::*)(Text);

    void begin(Exception exception, bool certain, Continuation next) {
        settle();
        current_ = std::move(exception);
        certain_ = certain;
        awaited_ = next;
        waited_ = 0;
        if (next == nullptr) settle();
    }

    bool complete() {
        certain_ = true;
        settle();
        return true;
    }

    // The line `distance` lines up, if it is still known.
    Text back(std::size_t distance) const {
        return distance <= std::min(count_, reach) ? Text(recent_[(count_ - distance) % reach])
                                                   : "";
    }

    // How many lines up a header could be that belongs to no exception yet.
    std::size_t unclaimed() const { return std::min(count_ - claimed_, reach); }

    void open(Text line) {
        if (line.ends_with("Traceback (most recent call last):")) return open_python(line);
        if (line.starts_with("  File \"")) return open_python_syntax_error(line);
        if (line.starts_with("    at ")) return open_node_frames(line);
        if (line.starts_with("\tat ")) return open_java_frames(line);
        if (line.starts_with("goroutine ") || line == "runtime stack:") return open_go(line);
        if (line.ends_with('^')) return open_node_banner(line);
        if (contains(line, "Exception in thread \"")) return open_java(line);
        if (contains(line, " panicked at ")) return open_rust(line);
        if (contains(line, "terminat")) return open_cpp(line);
        if (line.starts_with("==") && contains(line, "==ERROR: ")) return open_sanitizer(line);
    }

    // A sanitizer turns what would be a fatal signal into exit status 1.
    void open_sanitizer(Text line) {
        const Text report = after(line, "==ERROR: ");
        const Text tool = before(report, ": ");
        if (!tool.ends_with("Sanitizer")) return;
        current_ = {"C++", std::string(tool), std::string(before(after(report, ": "), " on "))};
        complete();
    }

    void open_cpp(Text line) {
        const Text type = after(line, "terminate called after throwing an instance of '");
        const Text abi = line.substr(std::min(line.find("libc++abi: terminating"), line.size()));
        if (type.ends_with('\'')) {
            begin({"C++", std::string(type.substr(0, type.size() - 1))}, true,
                  &Recogniser::cpp_what);
        } else if (const Text rest = after(abi, " exception of type "); !rest.empty()) {
            begin({"C++", std::string(before(rest, ": ")), std::string(after(rest, ": "))}, true,
                  nullptr);
        } else if (!abi.empty() || line.ends_with("terminate called without an active exception")) {
            begin({"C++", "terminate"}, true, nullptr);
        }
    }

    bool cpp_what(Text line) {
        const bool is_what = line.starts_with("  what():");
        if (is_what) current_.message = sys::trim(after(line, ":"));
        settle();
        return is_what;
    }

    void open_python(Text line) {
        // The members of a group are drawn inside its box.
        if (contains(line, "| Traceback") || contains(line, "| Exception Group Traceback")) return;
        const bool chained = back(2).ends_with("another exception occurred:") ||
                             back(2).ends_with("direct cause of the following exception:");
        if (!chained) {
            const Text name = after(back(1), "Exception in thread ");
            python_thread_ = name.ends_with(':') ? name.substr(0, name.size() - 1) : "";
        }
        begin({.language = "Python", .thread_name = python_thread_}, false,
              &Recogniser::python_first_frame);
    }

    // A script that does not compile gets no header, and a frame with no function.
    void open_python_syntax_error(Text line) {
        if (contains(line, ", in ") || !contains(line, "\", line ")) return;
        begin({"Python"}, false, &Recogniser::python_syntax_error);
        note_python_frame(line);
    }

    void note_python_frame(Text line) {
        const Text number = before(after(line, "\", line "), ",");
        const Text file = before(after(line, "\""), "\", line ");
        const auto is_standard = [](Text path) {
            return path.starts_with("<frozen ") ||
                   (contains(path, "/lib/python3") && !contains(path, "-packages/"));
        };
        // Two bugs may both end in json/decoder.py.
        if (is_standard(file) && !current_.location.empty() && !is_standard(current_.location))
            return;
        current_.location = std::string(file) + ":" + std::string(number);
    }

    bool python_syntax_error(Text line) {
        if (line.starts_with("    ")) return true;
        const Text type = before(line, ":");
        if (type == "SyntaxError" || type == "IndentationError" || type == "TabError") {
            return python_summary(line);
        }
        settle();
        return false;
    }

    // A group's box, or a tag such as "[rank0]: ", stands before every line as it does here.
    bool python_first_frame(Text line) {
        if (!contains(line, "  File \"")) {
            settle();
            return false;
        }
        python_margin_ = before(line, "  File \"");
        awaited_ = &Recogniser::python_frames;
        return python_frames(line);
    }

    bool python_frames(Text line) {
        if (!line.starts_with(python_margin_)) return false;
        line.remove_prefix(python_margin_.size());
        if (!line.starts_with(' ')) return python_summary(line);
        if (line.starts_with("  File \"")) note_python_frame(line);
        waited_ = 0;
        return true;
    }

    bool python_summary(Text line) {
        const auto header = parse_header("Python", line);
        if (!header) return false;
        current_.type = header->type;
        current_.message = header->message;
        return complete();
    }

    void open_rust(Text line) {
        const Text place = after(line, " panicked at ");
        const Text thread = after(before(line, " panicked at "), "thread '");
        if (!contains(thread, "'")) return;
        Exception panic{"Rust", "panic", {}, {}, std::string(thread.substr(0, thread.rfind('\'')))};
        if (place.starts_with('\'')) {
            // Before Rust 1.73 the message came first, in quotes.
            panic.message = place.substr(1, place.rfind("', ") - 1);
            begin(panic, false, &Recogniser::rust_old_location);
            rust_old_location(place);
        } else if (place.ends_with(':')) {
            panic.location = without_column(place.substr(0, place.size() - 1));
            if (!panic.location.empty()) begin(panic, true, &Recogniser::rust_message);
        }
    }

    bool rust_old_location(Text line) {
        const std::size_t at = line.rfind("', ");
        if (at != npos) current_.location = without_column(line.substr(at + 3));
        return !current_.location.empty() && complete();
    }

    bool rust_message(Text line) {
        current_.message = line;
        return complete();
    }

    void open_java(Text line) {
        const Text rest = after(line, "Exception in thread \"");
        auto exception = parse_header("Java", after(rest, "\" "));
        if (!exception) return;
        exception->thread_name = before(rest, "\" ");
        begin(*exception, true, &Recogniser::java_frames);
    }

    void open_java_frames(Text line) {
        if (!contains(line, "(")) return;
        for (std::size_t up = 1; up <= unclaimed(); ++up) {
            const Text earlier = back(up);
            if (earlier.starts_with("\tat ") || earlier.starts_with("Caused by: ") ||
                earlier.starts_with("\tSuppressed: ") || contains(earlier, "Thread.State: ")) {
                return;
            }
            const auto exception = find_header("Java", earlier);
            if (!exception || (up > 1 && !contains(exception->type, "."))) continue;
            begin(*exception, true, &Recogniser::java_frames);
            java_frames(line);
            return;
        }
    }

    bool java_frames(Text line) {
        if (!line.starts_with("\tat ")) return line.starts_with("Caused by: ") && complete();
        const Text place = before(after(line, "("), ")");
        if (!is_file_line(place)) return true;
        current_.location = place;
        return complete();
    }

    // What nothing caught comes under its place, its source line and a caret.
    void open_node_banner(Text line) {
        if (line.find_first_not_of(" \t^") != npos || !is_file_line(back(2))) return;
        begin({.language = "Node", .location = std::string(back(2))}, false,
              &Recogniser::node_header);
    }

    bool node_header(Text line) {
        if (line.empty()) return true;
        // An error without frames is shown in brackets, and its properties after them.
        const Text bare = line.starts_with('[') ? line.substr(1, line.rfind(']') - 1) : line;
        // Only an Error object is set off by an empty line.
        const auto header = back(1).empty() ? parse_header("Node", bare) : std::nullopt;
        current_.type = header ? header->type : "thrown value";
        current_.message = header ? header->message : std::string(line);
        awaited_ = &Recogniser::node_frames;
        return false;
    }

    void open_node_frames(Text line) {
        for (std::size_t up = 1; up <= unclaimed(); ++up) {
            const Text earlier = back(up);
            if (earlier.starts_with("    at ") || earlier.starts_with("Trace") ||
                earlier.starts_with("Emitted '") || contains(earlier, "Warning: ")) {
                return;
            }
            const auto exception = find_header("Node", earlier);
            if (!exception || (up > 1 && !earlier.starts_with(exception->type))) continue;
            begin(*exception, false, &Recogniser::node_frames);
            node_frames(line);
            return;
        }
    }

    bool node_frames(Text line) {
        if (line.starts_with("Node.js v") || line.starts_with("(Use `node --trace-uncaught")) {
            return complete();
        }
        if (!line.starts_with("    at ")) {
            if (line.starts_with("  ")) waited_ = 0;  // The properties of a large object.
            return false;
        }
        Text place = before(after(line, "at "), " {");
        if (place.starts_with("async ")) place = after(place, " ");
        if (place.ends_with(')')) place = after(place.substr(0, place.size() - 1), " (");
        if (without_column(place).empty()) return true;
        current_.location = without_column(place);
        return complete();
    }

    void open_go(Text line) {
        if (!line.ends_with(':') || !back(1).empty()) return;
        for (std::size_t up = 2; up <= unclaimed(); ++up) {
            const Text earlier = back(up);
            // A panic during a panic is indented under the first.
            if (earlier.starts_with('\t')) continue;
            for (const std::string type : {"panic", "fatal error"}) {
                if (!contains(earlier, type + ": ")) continue;
                const Text message = before(after(earlier, type + ": "), " [recovered");
                return begin({"Go", type, std::string(message)}, true, &Recogniser::go_frames);
            }
        }
    }

    // The runtime's own frames are the same for every panic.
    bool go_frames(Text line) {
        if (!line.starts_with('\t')) return line.starts_with("goroutine ");
        waited_ = 0;
        const Text function = back(1);
        const Text place = before(before(line.substr(1), " +0x"), " fp=");
        if (function.starts_with("runtime.") || function.starts_with("panic(") ||
            function.starts_with("internal/runtime/") || !is_file_line(place)) {
            return true;
        }
        current_.location = place;
        return complete();
    }

    std::array<std::string, reach> recent_;
    std::size_t count_ = 0;
    std::size_t claimed_ = 0;

    Exception current_;
    bool certain_ = false;  ///< Whether `current_` counts even if no more of it comes.
    Continuation awaited_ = nullptr;
    std::size_t waited_ = 0;
    std::string python_margin_;
    std::string python_thread_;
    std::vector<Exception> found_;
};

}  // namespace

class ExceptionReader::Lines {
public:
    std::vector<Exception> feed(Text bytes) {
        while (!bytes.empty()) {
            const Text piece = bytes.substr(0, line_end_bytes);
            const std::size_t end = piece.find('\n');
            line_ += piece.substr(0, end);
            drop_middle(line_);
            bytes.remove_prefix(end == npos ? piece.size() : end + 1);
            if (end != npos) end_line();
        }
        return recogniser_.take();
    }

    std::vector<Exception> finish() {
        if (!line_.empty()) end_line();
        recogniser_.settle();
        return recogniser_.take();
    }

private:
    void end_line() {
        drop_colours(line_);
        Text rest = line_;
        // What a progress bar draws between carriage returns are lines of their own.
        do {
            recogniser_.read(before(rest, "\r"));
            rest = after(rest, "\r");
        } while (!rest.empty());
        line_.clear();
    }

    std::string line_;
    Recogniser recogniser_;
};

ExceptionReader::ExceptionReader() = default;
ExceptionReader::ExceptionReader(ExceptionReader&& other) noexcept = default;
ExceptionReader& ExceptionReader::operator=(ExceptionReader&& other) noexcept = default;
ExceptionReader::~ExceptionReader() = default;

std::vector<Exception> ExceptionReader::feed(std::string_view bytes) {
    if (!lines_) lines_ = std::make_unique<Lines>();
    return lines_->feed(bytes);
}

std::vector<Exception> ExceptionReader::finish() {
    const std::unique_ptr<Lines> lines = std::move(lines_);
    return lines ? lines->finish() : std::vector<Exception>();
}

}  // namespace faultrun::judge
