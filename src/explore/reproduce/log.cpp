#include "explore/reproduce/log.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <map>

#include "model/name_shapes.hpp"
#include "scenario/yaml/encoding.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

using re2::RE2;
using re2::StringPiece;

constexpr std::size_t list_limit = 200;
constexpr std::size_t message_limit = 400;
constexpr std::size_t lines_in_a_flood = 3;
constexpr std::size_t path_reach = 200;
constexpr const char* failure_words =
    "(?i)error|fail|fatal|cancel|abort|panic|exception|cannot|could not|unable";

// Runtimes' own words for errors, where they are not the C library's.
constexpr std::array<std::pair<std::string_view, int>, 15> other_wordings{{
    {"brokenpipe", EPIPE},
    {"connectionreset", ECONNRESET},
    {"connection reset", ECONNRESET},
    {"connectionrefused", ECONNREFUSED},
    {"storagefull", ENOSPC},
    {"disk is full", ENOSPC},
    {"i/o error", EIO},
    {"socket is not connected", ENOTCONN},
    {"socket not connected", ENOTCONN},
    {"disc quota exceeded", EDQUOT},
    {"stale nfs file handle", ESTALE},
    {"interruptederror", EINTR},
    {"accessdeniedexception", EACCES},
    {"nosuchfileexception", ENOENT},
    {"operation cancelled", ECANCELED},
}};

template <class Item>
void add_new(std::vector<Item>& list, const Item& item) {
    if (list.size() < list_limit && std::ranges::find(list, item) == list.end())
        list.push_back(item);
}

// A log may come from Windows.
std::string file_name(const std::string& path) {
    return path.substr(path.find_last_of("/\\") + 1);
}

// In lower case, and the longest first: "No such device" is also how "No such device or address"
// begins.
std::vector<std::pair<std::string, int>> error_texts() {
    std::vector<std::pair<std::string, int>> texts(other_wordings.begin(), other_wordings.end());
    for (const std::string& known : sys::errno_names()) {
        const int error = sys::errno_number(known).value_or(0);
        if (error > 0) texts.emplace_back(sys::lower(std::strerror(error)), error);
    }
    std::ranges::stable_sort(texts, std::greater{}, [](const auto& it) { return it.first.size(); });
    return texts;
}

// What makes a stretch of a long log worth reading, the most telling first.
std::array<std::string, 3> signs() {
    std::string errors = R"((?i:errno|os error|error=\d))";
    for (const std::string& name : sys::errno_names()) errors += R"(|\b)" + name + R"(\b)";
    for (const auto& entry : error_texts()) errors += "|(?i:" + RE2::QuoteMeta(entry.first) + ')';
    return {errors + '|' + symptom_words(),
            R"([a-z](?:Error|Exception)|SIG[A-Z]{3}|Killed|Terminated|KeyboardInterrupt|panic|)"
            R"(instance of ')",
            failure_words};
}

std::string worth_reading(std::string_view log) {
    static const auto patterns = signs();
    // PowerShell saves what it redirects as UTF-16.
    std::string converted;
    return excerpt(scenario::to_utf8(log, converted), patterns);
}

std::string cleaned(std::string_view log) {
    static const RE2 colours(R"(\x1b\[[0-9;?]*[A-Za-z]|\x08)", RE2::Latin1);
    // A log that went through JSON or repr() has its line breaks spelled out.
    static const RE2 breaks(R"(\r\n?|\\n|\\r)", RE2::Latin1);
    static const RE2 spaces(R"((?:[ \t]|\xc2\xa0|\\t)+)", RE2::Latin1);
    std::string text = sys::replaced(log, "\\\"", "\"");
    std::ranges::replace(text, '\0', ' ');
    RE2::GlobalReplace(&text, colours, "");
    RE2::GlobalReplace(&text, breaks, "\n");
    RE2::GlobalReplace(&text, spaces, " ");
    // A prompt goes with its command, unless the line is so long that it must hold more.
    static const std::string prompt =
        R"((?:\[?[\w.-]+@[\w.-]+[: ][^\s$#%]*\]? ?[$#%]|[~/][\w./-]*[$#]|PS [A-Z]:\S*>) )";
    static const RE2 command(R"((?m)^(?:\([\w.-]+\) )?(?:\$ |)" + prompt + R"()[^\n:]{0,120}$)",
                             RE2::Latin1);
    static const RE2 bare_prompt(R"((?m)(?:^| ))" + prompt, RE2::Latin1);
    RE2::GlobalReplace(&text, command, "");
    RE2::GlobalReplace(&text, bare_prompt, " ");
    return text;
}

// By where they are in `flat`. Their texts are blanked out there: "Too many open files" tells of no
// call to `open`.
std::map<std::size_t, int> find_errors(std::string& flat) {
    static const RE2 name(R"(\b(E[A-Z0-9]{2,})\b)", RE2::Latin1);
    static const RE2 number(R"((?i)(?:\berrno\W{0,3}|os error |Os \{ code: |\berror=)(\d{1,3})\b)",
                            RE2::Latin1);
    std::map<std::size_t, int> found;
    StringPiece rest(flat);
    for (StringPiece word; RE2::FindAndConsume(&rest, name, &word);) {
        if (const auto error = sys::errno_number({word.data(), word.size()}))
            found[word.data() - flat.data()] = *error;
    }
    rest = flat;
    for (int error = 0; RE2::FindAndConsume(&rest, number, &error);) {
        if (sys::errno_name(error).starts_with('E')) found[rest.data() - flat.data()] = error;
    }

    static const auto texts = error_texts();
    std::string lower = sys::lower(flat);
    for (const auto& [text, error] : texts) {
        for (std::size_t at = 0; (at = lower.find(text, at)) != std::string::npos;) {
            found[at] = error;
            lower.replace(at, text.size(), text.size(), ' ');
            flat.replace(at, text.size(), text.size(), ' ');
        }
    }
    return found;
}

bool is_library(const LoggedFrame& frame) {
    static const RE2 installed(
        R"((?i)[/\\]lib(?:64)?[/\\](?:python|go\b)|\\lib\\|-packages[/\\]|^<frozen|^node:|node_modules|)"
        R"(^/rustc/|\.cargo/|/go/(?:src|pkg)/|^/usr/(?:include|share)/)",
        RE2::Latin1);
    static const RE2 java(R"(^(?:javax?|jdk|sun)\.)", RE2::Latin1);
    return RE2::PartialMatch(frame.file, installed) || RE2::PartialMatch(frame.function, java);
}

void find_frames(const std::string& flat, Clues& clues) {
    static const RE2 python(R"re(File "([^"]+)", line (\d+)(?:, in (<\w+>|\w+))?)re", RE2::Latin1);
    // Node's and Java's `at function (file:line`, and the bare `file:line` of all the others.
    static const RE2 others(
        R"((?:\bat (?:async |new )?([\w$.<>/]+)(?: \[as \w+\])? ?\()?)"
        R"(((?:node:[\w/]+)|[\w./@+-]*\.(?:[cm]?js|ts|java|kt|scala|rs|go|cc?|cpp|cxx|h|hpp|py)):(\d+))",
        RE2::Latin1);
    LoggedFrame frame;
    for (StringPiece rest(flat);
         RE2::FindAndConsume(&rest, python, &frame.file, &frame.line, &frame.function);) {
        frame.is_library = is_library(frame);
        frame.file = file_name(frame.file);
        clues.frames_outermost_first = true;
        // Where line breaks were lost, the next traceback may follow at once.
        if (frame.function.ends_with("Traceback")) frame.function.resize(frame.function.size() - 9);
        add_new(clues.frames, frame);
    }
    for (StringPiece rest(flat);
         RE2::FindAndConsume(&rest, others, &frame.function, &frame.file, &frame.line);) {
        frame.is_library = is_library(frame);
        frame.file = file_name(frame.file);
        add_new(clues.frames, frame);
    }
}

void find_paths(std::string nearby, Clues& clues) {
    static const RE2 frames(
        R"(File "[^"]*"|\S*", line|[\w./@+:-]+:\d+|(?i:input/output|i/o)|\S*it/s\S*)", RE2::Latin1);
    static const RE2 path(R"re((?:: |, \w+ )b?['"]([^'"]{1,200})['"]|)re"
                          R"re(([\w.~@+-]*/[\w./@+-]*[A-Za-z][\w./@+-]*)|)re"
                          R"re([ '"]([\w-]+\.[a-z]\w{0,4})['"]?(?::| \())re",
                          RE2::Latin1);
    RE2::GlobalReplace(&nearby, frames, " ");
    std::array<std::string, 3> forms;
    for (StringPiece rest(nearby);
         RE2::FindAndConsume(&rest, path, forms.data(), &forms[1], &forms[2]);) {
        const std::string found = forms[0] + forms[1] + forms[2];
        if (found.find(' ') == std::string::npos || found.find('/') != std::string::npos)
            add_new(clues.paths, found);
    }
}

void find_exceptions(const std::string& flat, Clues& clues) {
    static const RE2 type(
        R"(([A-Z][A-Za-z]*(?:Error|Exception))(?::| at |$| [A-Z])|(KeyboardInterrupt)|)"
        R"(instance of '([^']+)'|\b(panic)(?:ked at|: ))",
        RE2::Latin1);
    std::array<std::string, 4> forms;
    for (StringPiece rest(flat);
         RE2::FindAndConsume(&rest, type, forms.data(), &forms[1], &forms[2], &forms[3]);) {
        add_new(clues.exceptions, forms[0] + forms[1] + forms[2] + forms[3]);
    }
}

void find_signals(const std::string& flat, Clues& clues) {
    static const RE2 signal(R"(\b(SIG[A-Z]{3,4}[12]?|Killed|Terminated|KeyboardInterrupt)\b)",
                            RE2::Latin1);
    std::string word;
    for (StringPiece rest(flat); RE2::FindAndConsume(&rest, signal, &word);) {
        const auto number = word == "Killed"              ? SIGKILL
                            : word == "Terminated"        ? SIGTERM
                            : word == "KeyboardInterrupt" ? SIGINT
                                                          : sys::signal_number(word);
        if (number) add_new(clues.signals, *number);
    }
}

// An error with a known cause outside the program says more than those that follow from it.
int leading_error(const std::vector<int>& errors) {
    constexpr std::array by_weight{
        ENOSPC,       EDQUOT,     EFBIG, EMFILE,       ESTALE,    ENOTCONN, EIO,   EROFS,
        ECONNABORTED, ECONNRESET, EPIPE, ECONNREFUSED, ETIMEDOUT, EAGAIN,   EINTR, ECANCELED};
    const auto* found = std::ranges::find_first_of(by_weight, errors);
    return found != by_weight.end() ? *found : errors.empty() ? 0 : errors.back();
}

// A Ctrl-C after an error shows that the program hung. What it then printed is not the error's.
bool cut_at_interrupt(std::string& text) {
    std::size_t at = text.rfind("^C");
    if (at == std::string::npos && sys::trim(text).ends_with("KeyboardInterrupt"))
        at = text.rfind("Traceback (most");
    if (at == std::string::npos) return false;
    std::string earlier = text.substr(0, at);
    if (sys::contains(earlier, "KeyboardInterrupt") ||
        sys::trim(earlier).ends_with("another exception occurred:") || find_errors(earlier).empty())
        return false;
    text.resize(at);
    return true;
}

}  // namespace

Clues read_log(std::string_view log) {
    static const RE2 failure(symptom_words() + '|' + failure_words, RE2::Latin1);
    static const RE2 cancellation("(?i)cancell?ed", RE2::Latin1);
    std::string text = cleaned(worth_reading(log));
    Clues clues{.hangs = cut_at_interrupt(text)};
    // A terminal may have broken a line anywhere that it had a space.
    static const RE2 line_ends(" ?\n[\n ]*", RE2::Latin1);
    std::string flat = text;
    RE2::GlobalReplace(&flat, line_ends, " ");

    std::string without_errors = flat;
    const std::map<std::size_t, int> errors = find_errors(without_errors);
    std::size_t looked_at = 0;
    for (const auto& [at, error] : errors) {
        add_new(clues.errors, error);
        if (++looked_at > list_limit) continue;
        // From a space to a space, so as to cut no path in two.
        const std::size_t begin = at < path_reach ? 0 : flat.rfind(' ', at - path_reach) + 1;
        const std::size_t from = std::max(begin, at - std::min<std::size_t>(at, PATH_MAX));
        const std::size_t end = std::min(flat.find(' ', at + path_reach), at + PATH_MAX);
        find_paths(flat.substr(from, end - from), clues);
    }
    find_frames(flat, clues);
    clues.error = leading_error(clues.errors);
    if (clues.error != 0) {
        const auto first =
            std::ranges::find_if(errors, [&](const auto& it) { return it.second == clues.error; });
        find_call(without_errors, first->first, clues);
    }
    find_symptom(flat, clues);
    find_exceptions(flat, clues);
    find_signals(flat, clues);
    clues.cancelled = RE2::PartialMatch(flat, cancellation);
    // Each link of a chain of exceptions may repeat the error.
    const bool is_chain = sys::contains(flat, "During handling of the above exception");
    std::map<std::string, std::size_t> repeats;
    for (const std::string_view piece : sys::split(text, '\n')) {
        // Indented lines are a trace's frames and source.
        const std::string line(piece.substr(piece.size() - std::min(piece.size(), message_limit)));
        const std::string lower = sys::lower(line);
        const auto names = [&](int error) {
            return sys::contains(lower, sys::lower(std::strerror(error))) ||
                   sys::contains(line, sys::errno_name(error));
        };
        const bool names_error = std::ranges::any_of(clues.errors, names);
        if (clues.error != 0 && names(clues.error) &&
            ++repeats[line_shape(line)] >= lines_in_a_flood)
            clues.floods = !is_chain;
        if (names_error || (!piece.starts_with(' ') && RE2::PartialMatch(line, failure)))
            add_new(clues.messages, line);
    }
    return clues;
}

}  // namespace faultrun::explore
