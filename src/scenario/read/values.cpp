#include "scenario/read/values.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <vector>

#include "scenario/read/problems.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

struct Unit {
    std::string_view names;  ///< The usual one first.
    std::int64_t factor;
};

constexpr std::int64_t second = 1'000'000'000;
constexpr auto time_units = std::to_array<Unit>({
    {"h hr hrs hour hours", 3600 * second},
    {"m min mins minute minutes", 60 * second},
    {"s sec secs second seconds", second},
    {"ms msec millisecond milliseconds", 1'000'000},
    {"us \u00b5s \u03bcs usec microsecond microseconds", 1000},
    {"ns nsec nanosecond nanoseconds", 1},
});
constexpr auto byte_units = std::to_array<Unit>({
    {"b byte bytes", 1},
    {"kb", 1000},
    {"mb", 1'000'000},
    {"gb", 1'000'000'000},
    {"tb", 1'000'000'000'000},
    {"kib", 1LL << 10},
    {"mib", 1LL << 20},
    {"gib", 1LL << 30},
    {"tib", 1LL << 40},
});

// Up to here a double holds every whole number.
constexpr double largest_exact = 0x1p53;

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

std::optional<double> factor_of(std::string_view name, std::span<const Unit> units) {
    for (const Unit& unit : units) {
        for (const std::string_view known : sys::split(unit.names, ' ')) {
            if (known == name) return static_cast<double>(unit.factor);
        }
    }
    return std::nullopt;
}

std::vector<std::string> spellings(std::span<const Unit> units) {
    std::vector<std::string> all;
    for (const Unit& unit : units) {
        for (const std::string_view name : sys::split(unit.names, ' ')) all.emplace_back(name);
    }
    return all;
}

// Without what only helps the eye: `_` between digits, a leading `+`, and the space around a unit.
std::string compact(const Value& value) {
    std::string word = value.word();
    for (const std::string_view space : {"\u00a0", "\u202f", "\u2009"}) {
        for (auto at = word.find(space); at != std::string::npos; at = word.find(space, at)) {
            word.replace(at, space.size(), space.size(), ' ');
        }
    }
    std::string text;
    for (std::size_t i = word.starts_with('+') ? 1 : 0; i < word.size(); ++i) {
        const bool between_digits =
            !text.empty() && is_digit(text.back()) && i + 1 < word.size() && is_digit(word[i + 1]);
        if (word[i] == ',' && between_digits) {
            value.reject("has a comma, which could mark decimals or thousands",
                         "write decimals as 1.5, and thousands as 1500 or 1_500");
        }
        if (word[i] == (between_digits ? '_' : ' ')) continue;
        text += word[i];
    }
    return text;
}

// Takes a number that is not negative off the front.
std::optional<double> take_number(std::string_view& text) {
    if (text.empty() || !(is_digit(text[0]) || text[0] == '.')) return std::nullopt;
    double number = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
    if (result.ec != std::errc()) return std::nullopt;
    text.remove_prefix(result.ptr - text.data());
    return number;
}

std::optional<std::uint64_t> whole(double number) {
    if (number > largest_exact || std::abs(number - std::round(number)) > 1e-6) return std::nullopt;
    return static_cast<std::uint64_t>(std::llround(number));
}

std::optional<std::uint64_t> to_integer(const Value& value) {
    const std::string text = compact(value);
    const bool hex = text.starts_with("0x");
    const char* end = text.data() + text.size();
    std::uint64_t integer = 0;
    const auto result = std::from_chars(text.data() + (hex ? 2 : 0), end, integer, hex ? 16 : 10);
    if (result.ec == std::errc() && result.ptr == end) return integer;
    if (text.ends_with(".000")) {
        value.reject("has a point, which could mark decimals or thousands",
                     "write 1 as 1, and a thousand as 1000 or 1_000");
    }
    // Programs that write JSON turn 100 into 100.0 or 1e2.
    std::string_view rest = text;
    const auto number = take_number(rest);
    return number && rest.empty() ? whole(*number) : std::nullopt;
}

Duration to_duration(const Value& value, const std::string& hint) {
    const std::string text = compact(value);
    std::string_view rest = text;
    double total = 0;
    for (bool first = true; first || !rest.empty(); first = false) {
        const auto number = take_number(rest);
        const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789."));
        const auto factor = factor_of(first && rest.empty() ? "s" : unit, time_units);
        if (!number || !factor) value.reject("is not a duration", hint);
        total += *number * *factor;
        rest.remove_prefix(unit.size());
    }
    if (total >= static_cast<double>(forever.count())) value.reject("is 100 years or more", hint);
    return Duration(std::llround(total));
}

}  // namespace

std::string Value::word() const {
    return sys::lower(sys::trim(text));
}

void Value::reject(std::string_view complaint, std::string hint) const {
    throw Problem{offset, fmt::format("{} {}", quote(shown), complaint), std::move(hint)};
}

void Value::unknown(std::string_view what, std::string hint) const {
    throw Problem{offset, fmt::format("unknown {} {}", what, quote(shown)), std::move(hint)};
}

std::string parse_text(const Value& value) {
    if (value.text.empty()) value.reject("is empty", "give a value, or remove the key");
    return value.text;
}

std::size_t check_regex(const Value& value) {
    const RE2 regex(parse_text(value), RE2::Quiet);
    if (regex.ok()) return regex.ProgramSize();
    // RE2's message ends with a piece of the pattern, which may come from the environment.
    const std::string reason = regex.error().substr(0, regex.error().find(": "));
    const bool unsupported =
        regex.error_code() == RE2::ErrorBadPerlOp || regex.error_code() == RE2::ErrorBadEscape;
    value.reject("is not a regex: " + reason,
                 unsupported ? "the syntax is RE2's: no look-around, and no back-references"
                             : "to match one of ( ) [ ] * + ? itself, put \\ before it");
}

std::optional<bool> to_boolean(const Value& value) {
    const std::string word = value.word();
    if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
    if (word == "false" || word == "no" || word == "off" || word == "0") return false;
    return std::nullopt;
}

bool parse_boolean(const Value& value) {
    if (const auto truth = to_boolean(value)) return *truth;
    value.reject("is neither true nor false",
                 suggest(value.word(), {"true", "false"}, "write true or false"));
}

std::uint64_t parse_integer(const Value& value) {
    if (const auto integer = to_integer(value)) return *integer;
    value.reject("is not a whole number", "write one from 0 to 18446744073709551615");
}

std::uint64_t parse_count(const Value& value, const std::vector<std::string>& words) {
    const auto count = to_integer(value);
    if (count && *count > 0) return *count;
    std::string hint = "write a whole number from 1 up";
    for (const std::string& word : words) hint += ", or " + quote(word);
    hint = suggest(value.text, words, hint);
    value.reject(count ? "can never be reached: calls are counted from 1" : "is not a count", hint);
}

std::uint64_t parse_size(const Value& value) {
    const std::string text = compact(value);
    std::string_view unit = text;
    const auto number = take_number(unit);
    if (number && (unit.empty() || text.starts_with("0x"))) return parse_integer(value);
    if (number && unit.size() == 1 && factor_of(std::string(unit) + "ib", byte_units)) {
        value.reject("could count in 1000s or in 1024s",
                     fmt::format("write {0}B or {0}iB", static_cast<char>(unit[0] - 'a' + 'A')));
    }
    const auto factor = factor_of(unit, byte_units);
    if (!number || !factor) value.reject("is not a size", "write it like 4096, 64KiB or 1MB");
    if (const auto bytes = whole(std::round(*number * *factor))) return *bytes;
    value.reject("is too large", "the most is 8192TiB");
}

double parse_probability(const Value& value) {
    const std::string text = compact(value);
    std::string_view unit = text;
    const auto number = take_number(unit);
    const double chance = number.value_or(0) / (unit == "%" ? 100 : 1);
    const std::string hint = "write a number above 0 and up to 1, like 0.1 or 10%";
    if (!number || (!unit.empty() && unit != "%") || chance > 1) {
        value.reject("is not a probability", hint);
    }
    if (chance == 0) value.reject("is a chance that never comes", hint);
    return chance;
}

Duration parse_duration(const Value& value) {
    return to_duration(value, "write it like 250ms, 1.5s, 2m or 4h");
}

Duration parse_duration_or_forever(const Value& value) {
    if (value.word() == "forever") return forever;
    return to_duration(value, "write it like 250ms, 1.5s, 2m, 4h or forever");
}

int parse_status(const Value& value) {
    const auto status = to_integer(value);
    if (status && *status <= 255) return static_cast<int>(*status);
    value.reject("is not an exit status", "write a number from 0 to 255");
}

int parse_signal(const Value& value) {
    const std::string word = value.word();
    if (const auto signal = sys::signal_number(word)) return *signal;
    value.unknown("signal", suggest(word.starts_with("sig") ? word : "sig" + word,
                                    sys::signal_names(), "write a name like SIGTERM"));
}

std::string signal_text(int signal) {
    return sys::signal_number(sys::signal_name(signal)) ? sys::signal_name(signal)
                                                        : std::to_string(signal);
}

std::size_t parse_choice(const Value& value, std::string_view what,
                         std::span<const std::string_view> names) {
    const auto found = std::find(names.begin(), names.end(), value.word());
    if (found != names.end()) return found - names.begin();
    const std::vector<std::string> known(names.begin(), names.end());
    value.unknown(what, suggest(value.text, known, "write " + alternatives(known)));
}

std::vector<std::string> duration_units() {
    return spellings(time_units);
}

std::vector<std::string> size_units() {
    return spellings(byte_units);
}

std::string exact_text(Duration duration) {
    if (duration >= forever) return "forever";
    if (duration == Duration::zero()) return "0s";
    const auto* unit = std::find_if(time_units.begin(), time_units.end(), [&](const Unit& u) {
        return duration.count() % u.factor == 0;
    });
    return fmt::format("{}{}", duration.count() / unit->factor, sys::split(unit->names, ' ')[0]);
}

}  // namespace faultrun::scenario
