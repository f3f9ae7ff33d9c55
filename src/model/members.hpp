// Lets cereal pass a struct between faultrun's processes. The bytes are not a stored format.
#pragma once

#include "model/frame.hpp"

// The structured binding stops compiling when a struct gains a member that is not listed here.
#define FAULTRUN_MEMBERS(Type, ...)                                                          \
    template <class Archive>                                                                 \
    void serialize(Archive& archive, Type& value) { /* NOLINT(bugprone-macro-parentheses) */ \
        auto& [__VA_ARGS__] = value;                                                         \
        archive(__VA_ARGS__);                                                                \
    }

namespace faultrun::inline model {
FAULTRUN_MEMBERS(Frame, function, file, line, module, offset, language, runtime, library,
                 symbol_offset)
FAULTRUN_MEMBERS(Stack, frames, note, released_frames, test)
}  // namespace faultrun::inline model
