// The names by which the `stack` selector knows a frame.
#pragma once

#include <string>
#include <string_view>

#include "model/frame.hpp"

namespace faultrun::run {

/// "writer.py:40", or "" if the line is not known.
std::string line_name(const model::Frame& frame);
/// "libfoo.so+0x1234", or "" for code that is in no module.
std::string offset_name(const model::Frame& frame);

bool frame_matches(std::string_view glob, const model::Frame& frame);

}  // namespace faultrun::run
