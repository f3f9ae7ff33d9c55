#include "run/observers/frame_names.hpp"

#include <fmt/core.h>

#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::run {

std::string line_name(const model::Frame& frame) {
    return frame.line > 0 ? fmt::format("{}:{}", sys::base_name(frame.file), frame.line) : "";
}

std::string offset_name(const model::Frame& frame) {
    return frame.module.empty() ? "" : fmt::format("{}+{:#x}", frame.module, frame.offset);
}

bool frame_matches(std::string_view glob, const model::Frame& frame) {
    const auto matches = [glob](std::string_view name) { return sys::glob_matches(glob, name); };
    if (matches(frame.function) || matches(frame.file) || matches(sys::base_name(frame.file)))
        return true;
    if (glob.find("+0x") != std::string_view::npos) return matches(offset_name(frame));
    return frame.line > 0 && glob.find(':') != std::string_view::npos &&
           (matches(line_name(frame)) || matches(fmt::format("{}:{}", frame.file, frame.line)));
}

}  // namespace faultrun::run
