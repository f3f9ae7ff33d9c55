#include "model/short_names.hpp"

#include <algorithm>
#include <cctype>

#include "sys/text.hpp"

namespace faultrun::inline model {
namespace {

constexpr std::size_t readable_length = 60;
constexpr std::size_t longest_name = 80;

/// The length of the operator or arrow at this place, whose signs are no brackets, or else 0.
std::size_t operator_length(std::string_view name, std::size_t at) {
    constexpr std::string_view keyword = "operator";
    const std::string_view rest = name.substr(at);
    if (rest.starts_with("->")) return 2;
    const auto before = static_cast<unsigned char>(at > 0 ? name[at - 1] : ' ');
    if (!rest.starts_with(keyword) || std::isalnum(before) != 0 || before == '_') return 0;
    for (const std::string_view signs : {"<=>", "<<", ">>", "->", "()", "<", ">"}) {
        if (rest.substr(keyword.size()).starts_with(signs)) return keyword.size() + signs.size();
    }
    return 0;
}

/// The place after the bracket that closes the one at `open`.
std::size_t end_of_brackets(std::string_view name, std::size_t open) {
    int angles = 0;
    int parentheses = 0;
    for (std::size_t at = open; at < name.size();) {
        if (const std::size_t length = operator_length(name, at)) {
            at += length;
            continue;
        }
        const char c = name[at++];
        if (c == '(' || c == ')') parentheses += c == '(' ? 1 : -1;
        // Within parentheses, these may compare.
        if (parentheses == 0 && (c == '<' || c == '>')) angles += c == '<' ? 1 : -1;
        if (angles == 0 && parentheses == 0) return at;
    }
    return name.size();
}

std::string without_arguments(std::string_view name) {
    std::string result;
    for (std::size_t at = 0; at < name.size();) {
        const char c = name[at];
        // Rust's "<Type as Trait>::method", Go's "os.(*File).Write" and Java's "Log.<init>" have
        // brackets that hold no arguments.
        const bool opens = (c == '<' || c == '(') && at > 0 && name[at - 1] != '.';
        if (opens && !name.substr(at).starts_with("()")) {
            result += c == '<' ? "<...>" : "(...)";
            at = end_of_brackets(name, at);
        } else {
            const std::size_t length = std::max<std::size_t>(operator_length(name, at), 1);
            result += name.substr(at, length);
            at += length;
        }
    }
    return result;
}

}  // namespace

std::string short_name(std::string_view function) {
    std::string name(function);
    if (name.size() <= readable_length) return name;
    for (const std::string_view scope : {"(anonymous namespace)::", "__cxx11::"})
        name = sys::replaced(name, scope, "");
    if (name.size() > readable_length) name = without_arguments(name);
    if (name.size() <= longest_name) return name;
    const std::size_t cut = name.size() - longest_name;
    const std::size_t scope = name.find("::", cut);
    return "..." + name.substr(scope == std::string::npos ? cut : scope);
}

}  // namespace faultrun::inline model
