#include "scenario/read/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenario/read/limits.hpp"
#include "scenario/read/values.hpp"
#include "scenario/read/variables.hpp"
#include "scenario/yaml/encoding.hpp"
#include "scenario/yaml/syntax.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;

struct Home {
    Level level;
    std::string_view where;
};
constexpr auto homes = std::to_array<Home>({
    {Level::scenario, "at the top level"},
    {Level::expect, "under 'expect'"},
    {Level::fault, "in a fault, beside 'inject'"},
    {Level::trigger, "under a fault's 'after' or 'until'"},
    {Level::ready, "under 'ready'"},
});

// What other tools call the same things.
struct Synonym {
    std::string_view key;
    std::string_view words;
};
constexpr auto synonyms = std::to_array<Synonym>({
    {"run", "command cmd args argv script"},
    {"env", "environment"},
    {"workdir", "cwd dir directory"},
    {"ready", "healthcheck readiness wait_for"},
    {"recover", "recovery restart"},
    {"expect", "expected assert"},
    {"inject", "fault error errno type"},
    {"for", "duration delay"},
    {"path", "file folder dir"},
    {"times", "count repeat"},
    {"probability", "chance rate"},
    {"exit", "code status exit_code exit-code"},
});

std::string likely_key(const std::string& word, Level level) {
    for (const Synonym& synonym : synonyms) {
        const auto words = sys::split(synonym.words, ' ');
        if (std::count(words.begin(), words.end(), word) > 0 && find_key(level, synonym.key)) {
            return std::string(synonym.key);
        }
    }
    std::vector<std::string> names;
    for (const Key& key : keys(level)) names.emplace_back(key.name);
    return closest(word, names);
}

std::string key_list(Level level) {
    std::string text = "the keys here are:";
    for (const Key& key : keys(level)) text += fmt::format(" {}", key.name);
    return text;
}

// The first curly quote that the shell would take for part of a word.
std::size_t find_curly_quote(std::string_view command) {
    char open = 0;
    for (std::size_t i = 0; i < command.size(); ++i) {
        const char c = command[i];
        if (c == '\\' && open != '\'') {
            ++i;
        } else if (open != 0) {
            if (c == open) open = 0;
        } else if (c == '\'' || c == '"') {
            open = c;
        } else if (starts_with_curly_quote(command.substr(i))) {
            return i;
        }
    }
    return npos;
}

std::vector<Value> split_names(const Value& value, const Node& node) {
    if (value.text.find(',') == npos) return {value};
    std::vector<Value> names;
    for (const std::string_view piece : sys::split(value.text, ',')) {
        const std::string_view name = sys::trim(piece);
        Value item{std::string(name), value.shown == value.text ? std::string(name) : "${...}",
                   value.offset};
        if (!node.quoted && value.text == node.text) item.offset += name.data() - value.text.data();
        if (!name.empty()) names.push_back(std::move(item));
    }
    return names.empty() ? std::vector{value} : names;
}

}  // namespace

void require_scalar(const Node& node) {
    const std::string subject = node.key.empty() ? "this item" : quote(node.key);
    if (node.is_list()) {
        throw Problem{node.offset, subject + " must be one value, not a list",
                      "if the brackets are text, put the whole value in single quotes"};
    }
    if (node.is_map()) {
        throw Problem{node.offset, subject + " must be one value, not a mapping",
                      "if it is text with ': ' or braces, put it in single quotes"};
    }
    if (node.is_blank() && node.key.empty()) {
        throw Problem{node.offset, "this item is empty", "remove it, or write '' for empty text"};
    }
    if (node.text.find('\0') != npos) {
        throw Problem{node.offset, subject + " holds a NUL character, which programs cannot take"};
    }
}

Fields::Fields(const Node& map, Level level, Problems& problems) : map_(map), level_(level) {
    for (const Node& entry : map.children) {
        const Key* key = find_key(level, entry.key);
        if (key == nullptr) {
            if (level != Level::scenario || !is_foreign_key(entry.key)) {
                report_unknown(entry, problems);
            }
        } else if (!attempted_.emplace(key->name).second && find(key->name) != nullptr) {
            if (entry.merged) continue;
            problems.add({entry.key_offset, fmt::format("duplicate key {}", quote(entry.key)),
                          fmt::format("it is also on line {}: letter case does not count",
                                      problems.line_of(place(key->name)))});
        } else if (!entry.is_null()) {
            entries_.emplace_back(key->name, &entry);
        } else if (key->count == Count::one || key->count == Count::names ||
                   key->shape == Shape::regex) {
            problems.add({entry.offset, fmt::format("{} has no value", quote(entry.key)),
                          entry.is_blank() ? "give one, or remove the key"
                                           : "YAML reads this as nothing: quote it if it is text"});
        }
    }
}

void Fields::report_unknown(const Node& entry, Problems& problems) {
    const std::string word = sys::lower(entry.key);
    Problem problem{entry.key_offset, fmt::format("unknown key {}", quote(entry.key))};
    const auto* home = std::find_if(homes.begin(), homes.end(), [&](const Home& other) {
        return find_key(other.level, word) != nullptr;
    });
    const std::string likely = likely_key(word, level_);
    const std::string stem = word.substr(0, word.find_first_of(":= "));
    if (!likely.empty()) attempted_.insert(likely);

    if (home != homes.end()) {
        problem.message = fmt::format("{} does not belong here", quote(entry.key));
        problem.hint = fmt::format("it goes {}", home->where);
        if (!likely.empty()) problem.hint += fmt::format("; or did you mean {}?", quote(likely));
    } else if (word.find(no_break_space) != npos) {
        problem.hint = "it holds a no-break space: type a plain one";
    } else if (stem != word && find_key(level_, stem) != nullptr) {
        attempted_.insert(stem);
        problem.hint = fmt::format("write '{}: ', with a colon and a space", stem);
    } else if (!likely.empty()) {
        problem.hint = fmt::format("did you mean {}?", quote(likely));
    } else if (entry.is_blank() && problems.source().substr(0, entry.key_offset).ends_with(',')) {
        problem.hint = "inside { }, a comma ends the value: write decimals as 1.5, and quote text";
    } else {
        problem.hint = key_list(level_);
    }
    problems.add(std::move(problem));
}

const Node* Fields::find(std::string_view key) const {
    for (const auto& entry : entries_) {
        if (entry.first == key) return entry.second;
    }
    return nullptr;
}

bool Fields::mentions(std::string_view key) const {
    return attempted_.contains(key);
}

std::size_t Fields::place(std::string_view key) const {
    const Node* entry = find(key);
    return entry != nullptr ? entry->key_offset : map_.offset;
}

void Fields::refuse_both(std::string_view a, std::string_view b, const std::string& hint,
                         Problems& problems) const {
    if (find(a) == nullptr || find(b) == nullptr) return;
    problems.add({std::max(place(a), place(b)),
                  fmt::format("'{}' and '{}' cannot be used together", a, b), hint});
}

Value Reader::value(const Node& node) {
    require_scalar(node);
    Value result =
        scope_ != nullptr ? scope_->expand(node) : Value{node.text, node.text, node.offset};
    spend(sizeof(std::string) + std::max(result.text.size(), node.text.size()), node.offset);
    return result;
}

void Reader::each(const Fields& fields, std::string_view key,
                  const std::function<void(const Value&)>& take) {
    const Node* node = fields.find(key);
    if (node == nullptr) return;
    const Shape shape = find_key(fields.level(), key)->shape;
    const Count count = find_key(fields.level(), key)->count;
    const auto checked = [&](const Node& scalar) {
        Value given = shape == Shape::shell ? shell(scalar) : value(scalar);
        if (shape == Shape::regex) require_regex(given);
        return given;
    };
    if (count == Count::one || count == Count::optional) {
        problems_.attempt([&] { take(checked(*node)); });
        return;
    }
    if (count == Count::names && node->is_list() && node->children.empty()) {
        problems_.add({node->offset, fmt::format("{} is an empty list", quote(node->key)),
                       "give at least one value, or remove the key"});
    }
    for (const Node* item : items(*node)) {
        problems_.attempt([&] {
            const Value given = checked(*item);
            if (count == Count::list) return take(given);
            for (const Value& name : split_names(given, *item)) {
                spend(sizeof(std::string), name.offset);
                problems_.attempt([&] { take(name); });
            }
        });
    }
}

void Reader::require_regex(const Value& value) {
    // This is far more than an instruction keeps, so that the time to compile is bounded too.
    constexpr std::size_t bytes_per_instruction = 128;
    if (sound_regexes_.contains(value.text)) return;
    spend(check_regex(value) * bytes_per_instruction, value.offset);
    sound_regexes_.insert(value.text);
}

Value Reader::shell(const Node& node) {
    if (node.is_list()) {
        throw Problem{node.offset,
                      fmt::format("{} must be a shell command, not a list", quote(node.key)),
                      "put a [ test ] in single quotes, and several lines after '|'"};
    }
    require_scalar(node);
    if (const auto at = find_curly_quote(node.text); at != npos && !node.quoted)
        throw curly_quote(problems_.source().find(node.text.substr(at, 3), node.offset + at));
    spend(node.text.size(), node.offset);
    return {node.text, node.text, node.offset};
}

const std::vector<CarriedFile>& Reader::files(const Value& entry, const std::string& directory) {
    if (!found_files_.contains(entry.text)) found_files_[entry.text] = find_files(entry, directory);
    return found_files_[entry.text];
}

void Reader::spend(std::size_t bytes, std::size_t offset) {
    spent_ += bytes;
    if (spent_ <= limits::memory_bytes) return;
    problems_.stop({offset,
                    fmt::format("with the matrix and variables filled in, this takes over {} MiB",
                                limits::memory_bytes / limits::mebibyte),
                    "use fewer combinations or shorter values"});
}

}  // namespace faultrun::scenario
