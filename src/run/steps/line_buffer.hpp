// Output that the triggers have yet to see.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "sys/fd.hpp"

namespace faultrun::run {

/// One write or one line can be of any size, so what does not fit in memory waits in a file.
class LineBuffer {
public:
    /// `overflow` names that file, which is made only when it is needed.
    explicit LineBuffer(std::filesystem::path overflow = {}) : overflow_(std::move(overflow)) {}

    void add(std::string_view bytes);
    /// Passes on the lines that are complete, and forgets them. `take` may add more.
    void take_lines(const std::function<void(std::string_view)>& take);

private:
    void spill();

    std::filesystem::path overflow_;
    sys::Fd file_;
    std::uint64_t spilled_ = 0;
    std::string recent_;  ///< Follows what is in the file.
    /// The lines not yet taken, as offsets from the start of the file.
    std::uint64_t begin_ = 0;
    std::uint64_t end_ = 0;
};

}  // namespace faultrun::run
