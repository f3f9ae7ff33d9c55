// How large a scenario may be. Past any of these it is refused, before it costs time or memory.
#pragma once

#include <cstddef>

namespace faultrun::scenario::limits {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

inline constexpr std::size_t file_bytes = mebibyte;
inline constexpr std::size_t nesting = 64;
inline constexpr std::size_t nodes = 100'000;  ///< With aliases written out.
inline constexpr std::size_t runs = 10'000;
inline constexpr std::size_t value_bytes = mebibyte;  ///< With ${NAME} filled in.
/// For the tree with its aliases written out, and again for all the runs of a matrix together.
inline constexpr std::size_t memory_bytes = 128 * mebibyte;
inline constexpr std::size_t glob_entries = 100'000;  ///< That one glob may look at.
inline constexpr std::size_t ports = 100;
inline constexpr std::size_t mistakes = 50;

}  // namespace faultrun::scenario::limits
