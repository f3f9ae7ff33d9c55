// The framing of a TensorBoard event file: length, CRC of the length, data, CRC of the data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace faultrun::components::detail {

/// The number of bytes that framing adds to a record's data.
inline constexpr std::size_t record_overhead = 16;

/// CRC-32C, by the processor's instruction where there is one.
std::uint32_t crc32c(std::string_view bytes);
std::uint32_t portable_crc32c(std::string_view bytes);

void append_record(std::string& out, std::string_view data);

/// Returns the data of the first record in `bytes`, or nullopt if it is incomplete or damaged.
std::optional<std::string_view> first_record(std::string_view bytes);

}  // namespace faultrun::components::detail
