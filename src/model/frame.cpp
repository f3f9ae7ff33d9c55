#include "model/frame.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/short_names.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::inline model {

namespace {

/// Every system call of a Go or Java program goes through these packages.
bool is_plumbing(const Frame& frame) {
    const std::string_view root =
        std::string_view(frame.function).substr(0, frame.function.find_first_of("./"));
    if (frame.language == Language::java) return root == "java" || root == "sun" || root == "jdk";
    return frame.is_native() && root != frame.function &&
           (root == "runtime" || root == "syscall" || root == "internal");
}

}  // namespace

const Frame* leading_frame(const Stack& stack) {
    if (stack.frames.empty()) return nullptr;
    if (const Frame* own = own_frame(stack);
        own != nullptr && (own->line > 0 || own->language == Language::java))
        return own;
    const auto outside = std::ranges::find(stack.frames, false, &Frame::runtime);
    if (outside != stack.frames.end()) return &*outside;
    const auto telling = std::ranges::find_if_not(stack.frames, is_plumbing);
    return telling == stack.frames.end() ? &stack.frames.front() : &*telling;
}

bool has_function(const Stack& stack, std::string_view name) {
    return std::ranges::count(stack.frames, name, &Frame::function) > 0;
}

std::span<const Frame> thread_frames(const Stack& stack) {
    const auto end = std::ranges::find(stack.frames, goroutine_end, &Frame::function);
    return {stack.frames.begin(), end == stack.frames.end() ? end : end + 1};
}

std::string describe(const Frame& frame) {
    const auto function = short_name(frame.function);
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
