#include "components/logger/records.hpp"

#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace faultrun::components::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "the format's numbers are copied as is");

constexpr std::size_t length_size = 8;
constexpr std::size_t header_size = 12;

constexpr auto crc_table = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
        std::uint32_t crc = byte;
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
        table[byte] = crc;
    }
    return table;
}();

template <class Number>
Number load(const char* from) {
    Number number;
    std::memcpy(&number, from, sizeof number);
    return number;
}

template <class Number>
void store(char* to, Number number) {
    std::memcpy(to, &number, sizeof number);
}

#ifdef __x86_64__
[[gnu::target("sse4.2")]] std::uint32_t hardware_crc32c(std::string_view bytes) {
    std::uint64_t wide = 0xFFFFFFFF;
    for (; bytes.size() >= sizeof wide; bytes.remove_prefix(sizeof wide)) {
        wide = _mm_crc32_u64(wide, load<std::uint64_t>(bytes.data()));
    }
    auto crc = static_cast<std::uint32_t>(wide);
    for (const unsigned char byte : bytes) crc = _mm_crc32_u8(crc, byte);
    return ~crc;
}
#endif

std::uint32_t masked_crc(std::string_view bytes) {
    return std::rotr(crc32c(bytes), 15) + 0xA282EAD8;
}

}  // namespace

std::uint32_t portable_crc32c(std::string_view bytes) {
    std::uint32_t crc = 0xFFFFFFFF;
    for (const unsigned char byte : bytes) crc = (crc >> 8) ^ crc_table[(crc ^ byte) & 0xFF];
    return ~crc;
}

std::uint32_t crc32c(std::string_view bytes) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2")) return hardware_crc32c(bytes);
#endif
    return portable_crc32c(bytes);
}

void append_record(std::string& out, std::string_view data) {
    const auto start = out.size();
    out.resize(start + data.size() + record_overhead);
    char* record = out.data() + start;
    store<std::uint64_t>(record, data.size());
    store(record + length_size, masked_crc({record, length_size}));
    data.copy(record + header_size, data.size());
    store(record + header_size + data.size(), masked_crc(data));
}

std::optional<std::string_view> first_record(std::string_view bytes) {
    if (bytes.size() < record_overhead) return std::nullopt;
    const auto length = load<std::uint64_t>(bytes.data());
    if (length > bytes.size() - record_overhead ||
        load<std::uint32_t>(&bytes[length_size]) != masked_crc(bytes.substr(0, length_size))) {
        return std::nullopt;
    }
    const auto data = bytes.substr(header_size, length);
    if (load<std::uint32_t>(&bytes[header_size + length]) != masked_crc(data)) return std::nullopt;
    return data;
}

}  // namespace faultrun::components::detail
