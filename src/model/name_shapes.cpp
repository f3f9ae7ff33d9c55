#include "model/name_shapes.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::inline model {

namespace {

// The end of the run of characters from `at` that pass `test`.
std::size_t end_of_run(std::string_view text, std::size_t at, int (*test)(int)) {
    while (at < text.size() && test(static_cast<unsigned char>(text[at])) != 0) ++at;
    return at;
}

// Replaces each number by what `replacement` gives for it. A regex would take most of the time of a
// run whose program floods stderr.
template <class Replace>
std::string replace_numbers(std::string_view text, bool with_hex, Replace replacement) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        if (text[at] < '0' || text[at] > '9') {
            result += text[at++];
            continue;
        }
        const bool is_hex = with_hex && text.substr(at, 2) == "0x";
        const std::size_t hex_end = is_hex ? end_of_run(text, at + 2, std::isxdigit) : 0;
        const std::size_t end = hex_end > at + 2 ? hex_end : end_of_run(text, at, std::isdigit);
        result += replacement(text.substr(at, end - at));
        at = end;
    }
    return result;
}

}  // namespace

std::string name_shape(std::string_view path) {
    static const re2::RE2 changing(
        R"((?:\btmp[a-z0-9_]{6,}|[A-Za-z0-9]*(?:[0-9*]|[A-Za-z][A-Z])[A-Za-z0-9*]*|\b[A-Z][a-z]{5}$)+)",
        re2::RE2::Latin1);
    std::string name(sys::base_name(path));
    re2::RE2::GlobalReplace(&name, changing, "#");
    return name;
}

std::string line_shape(std::string_view line) {
    return replace_numbers(line, true, [](std::string_view) { return '#'; });
}

std::string stable_glob(std::string_view path, const std::set<pid_t>& pids,
                        const std::string& host) {
    // A date with its time of day, a time of day, or seconds since 1970 and finer.
    static const re2::RE2 times(
        R"(\d{4}-\d\d-\d\d([-_T ]?\d\d[-_:.]?\d\d([-_:.]?\d\d)?([.,_]\d+)?)?|)"
        R"(20\d\d[01]\d[0-3]\d([-_T]?\d{4,}(\.\d+)?)?|\d\d[-:]\d\d[-:]\d\d(\.\d+)?|1\d{9,}(\.\d+)?)");
    std::string text = sys::glob_escape(path);
    if (const auto at = text.find('.' + host + '.'); at != std::string::npos && !host.empty()) {
        text.replace(at + 1, host.size(), 1, '*');
    }
    re2::RE2::GlobalReplace(&text, times, "*");
    return replace_numbers(text, false, [&](std::string_view digits) {
        const bool is_pid =
            digits.size() < 8 && digits[0] != '0' && pids.contains(std::stoi(std::string(digits)));
        return is_pid ? "*" : digits;
    });
}

std::string without_numbers(std::string_view glob) {
    std::string shape = replace_numbers(glob, false, [](std::string_view) { return '*'; });
    const auto both_stars = [](char a, char b) { return a == '*' && b == '*'; };
    shape.erase(std::unique(shape.begin(), shape.end(), both_stars), shape.end());
    return shape;
}

}  // namespace faultrun::inline model
