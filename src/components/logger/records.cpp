#include "components/logger/records.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <cstring>

namespace faultrun::components::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "the format's numbers are copied as is");

constexpr std::size_t length_size = 8;
constexpr std::size_t header_size = 12;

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

std::uint32_t masked_crc(std::string_view bytes) {
    return std::rotr(crc32c(bytes), 15) + 0xA282EAD8;
}

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
    return boost::crc<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true>(bytes.data(),
                                                                          bytes.size());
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
