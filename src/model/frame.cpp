#include "model/frame.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/short_names.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::inline model {

const Frame* leading_frame(const Stack& stack) {
    if (stack.frames.empty()) return nullptr;
    if (const Frame* own = own_frame(stack); own != nullptr && own->line > 0) return own;
    const auto outside = std::ranges::find(stack.frames, false, &Frame::runtime);
    return outside == stack.frames.end() ? &stack.frames.front() : &*outside;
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
