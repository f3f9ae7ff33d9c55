// Text of any length, of which only the two ends are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace faultrun::sys {

/// How much of each end of a stream goes into stdout.txt and stderr.txt.
inline constexpr std::size_t captured_end_bytes = 2 << 20;

struct Ends {
    std::string head;
    std::uint64_t left_out = 0;
    std::string tail;

    /// The line that stands for a gap of this size. Empty if there is none.
    static std::string gap(std::uint64_t left_out);
    std::string text() const { return head + gap(left_out) + tail; }
    /// The reverse of text(), for a head and a tail of one size, as an EndsKeeper's are.
    static Ends of(std::string text);
};

/// Takes a stream in bounded memory and linear time.
class EndsKeeper {
public:
    explicit EndsKeeper(std::size_t each) : each_(each) {}

    void add(std::string_view bytes);
    /// Counts bytes unseen. They must lie after the head, and a whole tail must follow.
    void skip(std::uint64_t bytes) { kept_.left_out += bytes; }
    /// If nothing is left out, it is all in the head.
    Ends ends() const;

private:
    std::size_t each_;
    Ends kept_;
};

/// Reads back a file that holds the text() of an EndsKeeper's ends. A missing file is empty.
Ends read_ends(const std::filesystem::path& file, std::size_t each);

}  // namespace faultrun::sys
