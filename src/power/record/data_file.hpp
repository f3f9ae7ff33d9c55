// The bytes of a record. A file's contents are a list of places in them, so that a version of a
// file costs no more than the writes that made it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "sys/fd.hpp"

namespace faultrun::power {

inline constexpr std::uint64_t file_end = std::numeric_limits<std::uint64_t>::max();

/// Some bytes of a file, and where the data file has them.
struct Extent {
    static constexpr std::uint64_t zeros = file_end;

    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint64_t source = zeros;

    std::uint64_t end() const { return offset + length; }
    /// The part between two offsets, which may be empty.
    Extent clipped(std::uint64_t from, std::uint64_t to) const;
    bool operator==(const Extent&) const = default;
};

struct Contents {
    std::uint64_t size = 0;
    std::vector<Extent> extents;  ///< In order. What lies between them reads as zeros.
    bool operator==(const Contents&) const = default;
};

/// Passes on each stretch below `a.size` in which the two have their bytes from different places.
void each_difference(const Contents& a, const Contents& b,
                     const std::function<void(const Extent& in_a, const Extent& in_b)>& take);

/// Up to `length` bytes of an open file, piece by piece. Throws if it cannot be read.
void read_range(int fd, std::uint64_t offset, std::uint64_t length,
                const std::function<void(std::string_view)>& take);

/// A file that is written only at its end, through a buffer.
class AppendedFile {
public:
    explicit AppendedFile(const std::filesystem::path& path);

    std::uint64_t size() const { return size_; }
    void append(std::string_view bytes);
    void flush();

private:
    sys::Fd file_;
    std::string buffer_;
    std::uint64_t size_ = 0;
};

class DataFile {
public:
    explicit DataFile(const std::filesystem::path& path);

    void read(const Extent& extent, const std::function<void(std::string_view)>& take) const;
    /// Puts the extent's bytes at their offset in an open file.
    void write_to(int fd, const Extent& extent) const;
    /// Whether an open file has exactly these contents.
    bool is_in(int fd, const Contents& contents) const;
    /// Whether the two are the same bytes, wherever they have them from.
    bool are_equal(const Contents& a, const Contents& b) const;

private:
    sys::Fd file_;
};

}  // namespace faultrun::power
