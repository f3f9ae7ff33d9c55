// `schema`: the key tables as a JSON Schema. It takes all that the parser takes, and refuses what
// can be told from the file's shape alone.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cctype>
#include <climits>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "report/json.hpp"
#include "scenario/keys.hpp"
#include "scenario/read/values.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::cli {

namespace {

using report::Json;
using scenario::Count;
using scenario::Key;
using scenario::Level;
using scenario::Shape;
using Words = std::vector<std::string>;

constexpr const char* decimal = R"(\+?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?)";
constexpr const char* whole = R"(\+?(?:0[xX][\da-fA-F_]+|\d[\d_]*(?:\.0*)?|[\d_.]+[eE]\+?\d+))";
constexpr const char* variable_name = R"(^[A-Za-z_]\w*$)";
constexpr const char* variable = R"(\$\{[A-Za-z_]\w*(?:\}|:-))";

// The patterns of JSON Schema have no flag for this.
template <class List>
std::string in_any_case(const List& words) {
    std::string pattern;
    for (const std::string_view word : words) {
        pattern += pattern.empty() ? "(?:" : "|";
        for (const char c : sys::lower(word)) {
            pattern += c >= 'a' && c <= 'z' ? fmt::format("[{:c}{}]", std::toupper(c), c)
                       : c == '+'           ? "[+]"
                                            : std::string(1, c);
        }
    }
    return pattern + ')';
}

std::string key_pattern(std::string_view name) {
    return '^' + in_any_case(std::array{name}) + '$';
}

Json matching(const std::string& pattern) {
    return {{"type", "string"}, {"pattern", pattern}};
}

Json any_of(Json forms) {
    return {{"anyOf", std::move(forms)}};
}

Json reference(const std::string& name) {
    return {{"$ref", "#/definitions/" + name}};
}

Json integers(std::uint64_t least, std::optional<int> most = {}) {
    Json schema{{"type", "integer"}, {"minimum", least}};
    if (most) schema["maximum"] = *most;
    return schema;
}

// The ways to write a scalar that is not free text.
struct Spelling {
    Words words;          // Editors offer these.
    std::string pattern;  // What else a string may be.
    Json typed;           // What YAML may make of it, other than a string.
};

template <class List>
Words words_of(const List& list) {
    return {list.begin(), list.end()};
}

Words fault_names() {
    Words names = sys::errno_names();
    for (const model::FaultType& type : model::fault_types()) {
        if (!type.name.empty()) names.emplace_back(type.name);
    }
    return names;
}

Spelling signals(const std::string& numbers, Json typed) {
    Words names = sys::signal_names();
    names.insert(names.end(), {"SIGIO", "SIGRTMAX"});
    Words bare;
    for (const std::string& name : names) bare.push_back(name.substr(3));
    return {names, in_any_case(bare) + '|' + numbers, std::move(typed)};
}

Spelling spelling_of(Shape shape) {
    const std::string unit = in_any_case(scenario::duration_units());
    const std::string duration = fmt::format(R"({0}|(?:{0}\s*{1}\s*)+)", decimal, unit);
    const Json seconds{{"type", "number"}, {"minimum", 0}};
    switch (shape) {
        case Shape::boolean:
            return {{},
                    in_any_case(std::array{"true", "false", "yes", "no", "on", "off", "0", "1"}),
                    {{"enum", {true, false, 0, 1}}}};
        case Shape::integer: return {{}, whole, integers(0)};
        case Shape::count: return {{}, whole, integers(1)};
        case Shape::nth: return {{"last", "each"}, whole, integers(1)};
        case Shape::count_or_forever: return {{"forever"}, whole, integers(1)};
        case Shape::probability:
            return {{},
                    fmt::format(R"({}\s*%?)", decimal),
                    {{"type", "number"}, {"exclusiveMinimum", 0}, {"maximum", 1}}};
        case Shape::size:
            return {
                {},
                fmt::format(R"({}|{}\s*{})", whole, decimal, in_any_case(scenario::size_units())),
                integers(0)};
        case Shape::duration: return {{}, duration, seconds};
        case Shape::duration_or_forever: return {{"forever"}, duration, seconds};
        case Shape::fault_name: return {fault_names()};
        case Shape::family: return {sys::family_names()};
        case Shape::syscall: return {sys::syscall_names()};
        case Shape::descriptor: return {words_of(model::stream_names), whole, integers(0, INT_MAX)};
        case Shape::kind: return {words_of(model::kind_names)};
        case Shape::signal: return signals(R"([1-9]\d?)", integers(1, SIGRTMAX));
        case Shape::target: return {words_of(model::target_names)};
        case Shape::outcome: return {words_of(model::outcome_names)};
        case Shape::disk_model: return {words_of(model::disk_model_names)};
        case Shape::clock: return {words_of(model::clock_names)};
        case Shape::phase: return {words_of(model::phase_names)};
        case Shape::direction: return {words_of(model::direction_names)};
        case Shape::unread: return {words_of(model::unread_names)};
        case Shape::port: return {{}, R"(\d+)", integers(1, 65535)};
        case Shape::status: return {{}, whole, integers(0, 255)};
        case Shape::status_or_signal: return signals(whole, integers(0, 255));
        default: throw std::logic_error("a shape of value is missing from the schema");
    }
}

Json spelled(Shape shape, bool with_commas) {
    const Spelling spelling = spelling_of(shape);
    Json forms = Json::array();
    Words patterns;
    if (!spelling.words.empty()) {
        forms.push_back({{"enum", spelling.words}});
        patterns.push_back(in_any_case(spelling.words));
    }
    if (!spelling.pattern.empty()) patterns.push_back(spelling.pattern);
    if (!spelling.typed.is_null()) forms.push_back(spelling.typed);
    const std::string one = fmt::format("(?:{})", fmt::join(patterns, "|"));
    forms.push_back(matching(with_commas ? R"(^[\s,]*(?:)" + one + R"(\s*(?:,[\s,]*|$))+$)"
                                         : R"(^\s*)" + one + R"(\s*$)"));
    forms.push_back(matching(variable));
    return any_of(std::move(forms));
}

// `no` and `010` are text to faultrun, whatever an editor's YAML makes of them.
Json text(bool may_be_empty) {
    Json schema{{"type", {"string", "number", "boolean"}}};
    if (!may_be_empty) schema["minLength"] = 1;
    return schema;
}

Json word_or_null() {
    return {{"type", {"string", "number", "boolean", "null"}}};
}

Json some(const Json& item) {
    return {{"type", "array"}, {"minItems", 1}, {"items", item}};
}

Json one_value(const Key& key) {
    switch (key.shape) {
        case Shape::text:
        case Shape::regex: return text(false);
        case Shape::any_text:
        case Shape::shell: return text(true);
        case Shape::command: return any_of({text(false), some(word_or_null())});
        case Shape::variables:
            return {{"type", "object"},
                    {"propertyNames", {{"pattern", "^[^=]+$"}}},
                    {"additionalProperties", word_or_null()}};
        case Shape::matrix:
            return {{"type", "object"},
                    {"propertyNames", {{"pattern", variable_name}}},
                    {"additionalProperties", any_of({some(word_or_null()), word_or_null()})}};
        case Shape::variable_name: return any_of({matching(variable_name), {{"type", "boolean"}}});
        case Shape::services:
            return {{"type", "object"},
                    {"propertyNames", {{"pattern", R"(^\w[\w.-]{0,63}$)"}}},
                    {"additionalProperties", reference("service")}};
        case Shape::ready: return reference("ready");
        case Shape::fault: return any_of({reference("fault"), matching("="), matching(variable)});
        case Shape::trigger:
            if (key.name != "after") return reference("trigger");
            return any_of({reference("trigger"),
                           {{"const", "exit"}},
                           matching(R"(^\s*)" + in_any_case(std::array{"exit"}) + R"(\s*$)")});
        case Shape::expect: return reference("expect");
        default: return spelled(key.shape, key.count == Count::names);
    }
}

// Whether the mapping has the key, in any case, and its value fits `value`.
Json has(std::string_view name, const Json& value = {{"not", {{"type", "null"}}}}) {
    return {{"not", {{"patternProperties", {{key_pattern(name), {{"not", value}}}}}}}};
}

Json required(std::string_view name) {
    // The first form gives editors a message that names the key.
    return any_of({{{"required", {name}}}, has(name)});
}

Json never_both(const Json& a, const Json& b) {
    return {{"not", {{"allOf", {a, b}}}}};
}

Json injects(const Words& names) {
    return has("inject", matching(R"(^\s*)" + in_any_case(names) + R"(\s*$)"));
}

Json fault_rules() {
    Json rules{required("inject"), never_both(has("call"), has("syscall"))};
    for (const model::FaultType& type : model::fault_types()) {
        if (type.required.empty()) continue;
        rules.push_back(
            {{"if", injects({std::string(type.name)})}, {"then", required(type.required)}});
    }
    for (const Key& option : scenario::keys(Level::fault)) {
        const Words owners = model::faults_with_option(option.name);
        if (owners.empty()) continue;
        rules.push_back({{"if", has(option.name)},
                         {"then", any_of({injects(owners), has("inject", matching(variable))})}});
    }
    return rules;
}

Json rules_of(Level level) {
    switch (level) {
        case Level::scenario: {
            const Json not_empty{{"not", {{"enum", {nullptr, Json::array()}}}}};
            return {required("run"), never_both(has("workdir"), has("files", not_empty)),
                    never_both(has("workdir"), has("links", not_empty))};
        }
        case Level::service: return Json::array({required("run")});
        case Level::ready: return Json::array({{{"minProperties", 1}, {"maxProperties", 1}}});
        case Level::fault: return fault_rules();
        case Level::trigger:
            return {
                {{"minProperties", 1}},
                never_both(has("call"), has("syscall")),
                never_both(has("nth"), has("bytes")),
                {{"if", any_of({has("output"), has("time")})}, {"then", {{"maxProperties", 1}}}}};
        case Level::expect: break;
    }
    return {};
}

// Adds the level's values to `definitions`, where each is written once.
Json mapping(Level level, const std::string& prefix, Json& definitions) {
    const auto define = [&](const std::string& name, const Json& value) {
        for (const auto& known : definitions.items()) {
            if (known.value() == value) return reference(known.key());
        }
        definitions[name] = value;
        return reference(name);
    };
    Json schema{{"type", "object"}};
    for (const Key& key : scenario::keys(level)) {
        const std::string name = prefix + std::string(key.name);
        const Json one = define(name, one_value(key));
        Json forms = Json::array({one});
        if (key.count == Count::names) forms.push_back(some(one));
        if (key.count == Count::list) forms.push_back({{"type", "array"}, {"items", one}});
        if (key.count == Count::optional || (key.count == Count::list && key.shape != Shape::regex))
            forms.push_back({{"type", "null"}});
        schema["properties"][key.name] = {{"description", key.summary}, {"anyOf", forms}};
        schema["patternProperties"][key_pattern(key.name)] = any_of(forms);
    }
    if (level == Level::scenario) schema["patternProperties"][R"(^(?:\$schema$|[Xx]-))"] = true;
    schema["additionalProperties"] = false;
    if (const Json rules = rules_of(level); !rules.empty()) schema["allOf"] = rules;
    return schema;
}

}  // namespace

int print_schema() {
    Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
                {"title", "faultrun scenario"},
                {"description", "What to run, what to break, and what must come of it."}};
    Json definitions = Json::object();
    schema.update(mapping(Level::scenario, "scenario.", definitions));
    for (const auto& [level, name] : {std::pair<Level, std::string>{Level::fault, "fault"},
                                      {Level::trigger, "trigger"},
                                      {Level::expect, "expect"},
                                      {Level::service, "service"},
                                      {Level::ready, "ready"}}) {
        Json keys = mapping(level, name + '.', definitions);
        definitions[name] = std::move(keys);
    }
    schema["definitions"] = std::move(definitions);
    Console(STDOUT_FILENO).print(report::json_text(schema));
    return 0;
}

}  // namespace faultrun::cli
