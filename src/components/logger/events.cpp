#include "components/logger/events.hpp"

#include <bit>
#include <chrono>
#include <cstring>

#include "components/logger/records.hpp"

namespace faultrun::components::detail {
namespace {

// A key is a field's number times eight, plus its wire type.
constexpr char event_wall_time = 0x09;
constexpr char event_step = 0x10;
constexpr char event_file_version = 0x1A;
constexpr char event_summary = 0x2A;
constexpr char summary_value = 0x0A;
constexpr char value_tag = 0x0A;
constexpr char value_simple = 0x15;

std::size_t varint_size(std::uint64_t number) {
    return (std::bit_width(number | 1) + 6) / 7;
}

char* put_varint(char* at, char key, std::uint64_t number) {
    *at++ = key;
    for (; number >= 0x80; number >>= 7) *at++ = static_cast<char>(number | 0x80);
    *at++ = static_cast<char>(number);
    return at;
}

template <class Number>
char* put_fixed(char* at, char key, Number number) {
    *at++ = key;
    std::memcpy(at, &number, sizeof number);
    return at + sizeof number;
}

std::optional<std::uint64_t> take_varint(std::string_view& bytes, char key) {
    if (!bytes.starts_with(key)) return std::nullopt;
    bytes.remove_prefix(1);
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80) return number;
    }
    return std::nullopt;
}

}  // namespace

double wall_time() {
    const auto now = std::chrono::system_clock::now();
    return std::chrono::duration<double>(now.time_since_epoch()).count();
}

std::string version_event(double time) {
    constexpr std::string_view version = "brain.Event:2";
    std::string event(1 + sizeof time + 2, '\0');
    put_varint(put_fixed(event.data(), event_wall_time, time), event_file_version, version.size());
    return event.append(version);
}

void encode_scalar(std::string& out, const Scalar& scalar, double time) {
    const auto tag_size = scalar.tag.size();
    const auto value_size = 1 + varint_size(tag_size) + tag_size + 1 + sizeof scalar.value;
    const auto summary_size = 1 + varint_size(value_size) + value_size;
    out.resize(1 + sizeof time + 1 + varint_size(scalar.step) + 1 + varint_size(summary_size) +
               summary_size);
    char* at = put_fixed(out.data(), event_wall_time, time);
    at = put_varint(at, event_step, scalar.step);
    at = put_varint(at, event_summary, summary_size);
    at = put_varint(at, summary_value, value_size);
    at = put_varint(at, value_tag, tag_size);
    at += scalar.tag.copy(at, tag_size);
    put_fixed(at, value_simple, scalar.value);
}

std::optional<Scalar> decode_scalar(std::string_view event) {
    if (event.size() <= sizeof(double) || event.front() != event_wall_time) return std::nullopt;
    event.remove_prefix(1 + sizeof(double));
    const auto step = take_varint(event, event_step);
    if (!step || !take_varint(event, event_summary) || !take_varint(event, summary_value)) {
        return std::nullopt;
    }
    const auto tag_size = take_varint(event, value_tag);
    if (!tag_size || *tag_size > event.size() || event.size() - *tag_size != 1 + sizeof(float) ||
        event[*tag_size] != value_simple) {
        return std::nullopt;
    }
    Scalar scalar{.tag = event.substr(0, *tag_size), .step = static_cast<std::int64_t>(*step)};
    std::memcpy(&scalar.value, &event[*tag_size + 1], sizeof scalar.value);
    return scalar;
}

std::vector<Scalar> read_scalars(std::string_view file) {
    std::vector<Scalar> scalars;
    while (const auto event = first_record(file)) {
        if (const auto scalar = decode_scalar(*event)) scalars.push_back(*scalar);
        file.remove_prefix(event->size() + record_overhead);
    }
    return scalars;
}

}  // namespace faultrun::components::detail
