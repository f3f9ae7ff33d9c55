#include "model/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::inline model {
namespace {

constexpr std::size_t readable_length = 60;
constexpr std::size_t longest_name = 100;

/// Whether the last character of `text` belongs to an operator or an arrow, and is no bracket.
bool ends_in_operator(std::string_view text) {
    return text.ends_with("operator<") || text.ends_with("operator<<") ||
           text.ends_with("operator>") || text.ends_with("operator>>") || text.ends_with("->") ||
           text.ends_with("<=>");
}

std::string without_template_arguments(std::string_view name) {
    std::string result;
    int depth = 0;
    for (std::size_t i = 0; i < name.size(); ++i) {
        const bool bracket = !ends_in_operator(name.substr(0, i + 1));
        // Rust's "<Type as Trait>::method" opens with a bracket that holds no arguments.
        if (name[i] == '<' && bracket && i > 0) {
            if (depth++ == 0) result += "<...>";
        } else if (depth == 0) {
            result += name[i];
        } else if (name[i] == '>' && bracket) {
            --depth;
        }
    }
    return result;
}

std::string shorten(const std::string& name) {
    if (name.size() <= readable_length) return name;
    auto result = without_template_arguments(name);
    if (result.size() <= longest_name) return result;
    return "..." + result.substr(result.size() - longest_name);
}

}  // namespace

const Frame* leading_frame(const Stack& stack) {
    if (stack.frames.empty()) return nullptr;
    if (const Frame* own = own_frame(stack); own != nullptr && own->line > 0) return own;
    const auto outside = std::ranges::find(stack.frames, false, &Frame::runtime);
    return outside == stack.frames.end() ? &stack.frames.front() : &*outside;
}

std::string describe(const Frame& frame) {
    const auto function = shorten(frame.function);
    std::string text;
    if (!frame.file.empty()) {
        text = sys::base_name(frame.file);
        if (frame.line > 0) text += fmt::format(":{}", frame.line);
        if (!function.empty()) text += " " + function;
    } else if (!frame.module.empty()) {
        text = fmt::format("{}+{:#x}", frame.module, frame.offset);
        if (!function.empty()) text = fmt::format("{} ({})", function, text);
    } else {
        text = function.empty() ? "unknown code" : function;
    }
    return sys::printable(text);
}

}  // namespace faultrun::inline model
