// How the sanitizers and Go's race detector word their reports.

#include <string>

#include "judge/exceptions/exception_parsers.hpp"
#include "judge/exceptions/trace_text.hpp"
#include "sys/lookup.hpp"

namespace faultrun::judge {

namespace {

using sys::contains;
using Text = std::string_view;

bool report(Scan& scan, const char* language, Text tool, Text message, Text location = "") {
    scan.begin({.language = language,
                .type = std::string(tool),
                .message = std::string(message),
                .location = std::string(location),
                .fate = Exception::Fate::fatal},
               true, nullptr);
    return true;
}

// "==7==ERROR: AddressSanitizer: SEGV on unknown address". MemorySanitizer and ThreadSanitizer call
// their findings warnings, and the others use that word only for remarks.
bool open_headline(Scan& scan, Text line) {
    const bool is_error = contains(line, "==ERROR: ") || contains(line, "== ERROR: ");
    const Text rest = after(line, is_error ? "ERROR: " : "WARNING: ");
    const Text tool = before(rest, ": ");
    const Text finding = after(rest, ": ");
    if (finding.empty() || contains(tool, " ")) return false;
    const bool counts =
        is_error ? tool.ends_with("Sanitizer") || tool == "libFuzzer"
                 : (tool == "ThreadSanitizer" && contains(finding, " (pid=")) ||
                       (tool == "MemorySanitizer" && finding == "use-of-uninitialized-value");
    return counts && report(scan, "C++", tool, before(before(finding, " on "), " (pid="));
}

// "a.c:9:12: runtime error: index -1 out of bounds". Without debug information the place is
// "<unknown>" or "(module+0x12)". Interpreters use the same words, but give no column.
bool open_undefined_behavior(Scan& scan, Text line) {
    const Text place = before(line, ": runtime error: ");
    const Text location = without_column(place);
    const bool is_address = place.ends_with(')') && contains(place, "+0x");
    if (location.empty() && !is_address && place != "<unknown>") return false;
    return report(scan, "C++", "UndefinedBehaviorSanitizer", after(line, ": runtime error: "),
                  location);
}

}  // namespace

bool open_sanitizer_report(Scan& scan, Text line) {
    if (contains(line, ": runtime error: ")) return open_undefined_behavior(scan, line);
    if (contains(line, "ERROR: ") || contains(line, "WARNING: ")) {
        if (line == "WARNING: DATA RACE" && scan.back(1).ends_with("=================="))
            return report(scan, "Go", "race detector", "data race");
        return open_headline(scan, line);
    }
    // The minimal runtime prints nothing but the name of the check.
    if (const Text check = before(after(line, "ubsan: "), " by 0x");
        line.starts_with("ubsan: ") && !check.empty() && !contains(check, " ")) {
        return report(scan, "C++", "UndefinedBehaviorSanitizer", check);
    }
    return false;
}

}  // namespace faultrun::judge
