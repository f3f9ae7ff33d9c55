#include "stacks/runtimes/node/heap.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "sys/lookup.hpp"

namespace faultrun::stacks::node {
namespace {

constexpr std::size_t longest_name = 4096;
constexpr std::int64_t longest_table = 16 << 20;
constexpr std::int64_t most_properties = 1024;
constexpr std::int64_t most_items = 512;
constexpr int most_string_pieces = 256;

constexpr Address array_data = 16;
constexpr Address map_size_in_words = 8;
constexpr Address map_first_property = 9;
constexpr Address map_type = 12;
constexpr Address map_flags = 16;
constexpr Address map_descriptors = 40;
constexpr Address object_properties = 8;
constexpr Address object_elements = 16;
constexpr Address string_length = 12;
constexpr Address string_data = 16;

// The bits of a string's type.
enum Shape { sequential = 0, joined = 1, external = 2, sliced = 3, forwarded = 5 };
constexpr int shape_bits = 7;
constexpr int one_byte_bit = 8;
constexpr int uncached_bit = 16;

}  // namespace

char16_t Characters::operator[](std::size_t index) const {
    if (!wide) return static_cast<unsigned char>(bytes[index]);
    char16_t unit = 0;
    std::memcpy(&unit, &bytes[2 * index], sizeof unit);
    return unit;
}

Value Heap::element(Value array, std::int64_t index) const {
    if (index < 0 || index >= length(array)) return 0;
    return field(array, array_data + 8 * static_cast<Address>(index));
}

std::string Heap::bytes(Value array, Address data) const {
    const auto size = sys::contains(layout_.type.byte_arrays, type_of(array)) && type_of(array) >= 0
                          ? length(array)
                          : 0;
    if (size <= 0 || size > longest_table) return {};
    return memory_.bytes(array - 1 + data, static_cast<std::size_t>(size)).value_or("");
}

int Heap::type_of(Value value) const {
    const auto is_pointer = [](Value it) { return (it & 7) == 1; };
    if (!is_pointer(value)) return -1;
    // An object begins with its map, whose own map is its own map again. Little else does.
    const Value map = field(value, 0);
    const Value meta = is_pointer(map) ? field(map, 0) : 0;
    if (!is_pointer(meta) || field(meta, 0) != meta) return -1;
    return field<std::uint16_t>(map, map_type);
}

bool Heap::is_between(Value value, int first, int last) const {
    const int type = type_of(value);
    return type >= 0 && type >= first && type <= last;
}

bool Heap::is_string(Value value) const {
    return is_between(value, 0, layout_.type.first_non_string - 1);
}

bool Heap::is_function(Value value) const {
    return is_between(value, layout_.type.first_function, layout_.type.last_function) &&
           is(field(value, layout_.function.shared), layout_.type.shared_info);
}

bool Heap::is_context(Value value) const {
    return is_between(value, layout_.type.first_context, layout_.type.last_context);
}

bool Heap::append(Value string, std::size_t from, std::size_t count, Characters& to,
                  int& budget) const {
    if (count == 0) return true;
    if (--budget < 0 || !is_string(string)) return false;
    const int type = type_of(string);
    const Value first = field(string, string_data);
    const Value second = field(string, string_data + 8);
    Address data = string - 1 + string_data;
    switch (type & shape_bits) {
        case forwarded: return append(first, from, count, to, budget);
        case sliced: return append(first, from + small_integer(second), count, to, budget);
        case joined: {
            const std::size_t split = field<std::uint32_t>(first, string_length);
            const std::size_t head = from < split ? std::min(count, split - from) : 0;
            return append(first, from, head, to, budget) &&
                   append(second, from + head - split, count - head, to, budget);
        }
        case external:
            if ((type & uncached_bit) != 0) return false;
            data = second;
            break;
        case sequential: break;
        default: return false;
    }
    const std::size_t width = (type & one_byte_bit) != 0 ? 1 : 2;
    auto piece = memory_.bytes(data + from * width, count * width);
    if (!piece || (width == 2 && !to.wide)) return false;
    if (width == 1 && to.wide) {
        for (const char byte : *piece) to.bytes += {byte, '\0'};
    } else {
        to.bytes += *piece;
    }
    return true;
}

std::optional<Characters> Heap::characters(Value string, std::size_t limit) const {
    if (!is_string(string)) return std::nullopt;
    Characters result{.wide = (type_of(string) & one_byte_bit) == 0};
    const std::size_t count = field<std::uint32_t>(string, string_length);
    int budget = most_string_pieces;
    if (count > limit || !append(string, 0, count, result, budget)) return std::nullopt;
    return result;
}

std::string Heap::text(Value name) const {
    if (is(name, layout_.type.symbol)) name = field(name, string_data);
    const auto units = characters(name, longest_name).value_or(Characters{});
    if (!units.wide && std::ranges::all_of(units.bytes, [](char c) { return (c & 0x80) == 0; }))
        return units.bytes;
    std::u16string wide;
    for (std::size_t i = 0; i < units.size(); ++i) wide += units[i];
    return boost::locale::conv::utf_to_utf<char>(wide);
}

std::vector<Named> Heap::properties(Value object) const {
    if (type_of(object) < layout_.type.first_object) return {};
    const Value map = field(object, 0);
    const auto flags = field<std::uint32_t>(map, map_flags);
    const Value store = field(object, object_properties);
    std::vector<Named> found;

    constexpr std::uint32_t is_dictionary = 1U << 21;
    if ((flags & is_dictionary) != 0) {
        // Each entry is a key, a value and details. A free one has no text for a key.
        const auto end = std::min(length(store), 3 * most_properties);
        for (std::int64_t at = layout_.dictionary_start; at + 2 < end; at += 3) {
            auto name = text(element(store, at));
            if (!name.empty()) found.push_back({std::move(name), element(store, at + 1)});
        }
        return found;
    }

    const Value descriptors = field(map, map_descriptors);
    const Address first = field<std::uint8_t>(map, map_first_property);
    const Address inside = field<std::uint8_t>(map, map_size_in_words) - first;
    const Address count = (flags >> 10) & 0x3ff;
    for (Address i = 0; i < count; ++i) {
        const Address entry = 24 + 24 * i;
        const auto details = static_cast<Address>(small_integer(field(descriptors, entry + 8)));
        constexpr Address not_a_field = 32;
        if ((details & not_a_field) != 0) continue;
        const Address index = (details >> 19) & 0x3ff;
        found.push_back({text(field(descriptors, entry)),
                         index < inside ? field(object, 8 * (first + index))
                                        : field(store, array_data + 8 * (index - inside))});
    }
    return found;
}

std::vector<Value> Heap::items(Value array) const {
    constexpr Address array_length = 24;
    const Value store = field(array, object_elements);
    const auto count =
        std::clamp<std::int64_t>(small_integer(field(array, array_length)), 0, most_items);
    std::vector<Value> found;
    found.reserve(static_cast<std::size_t>(count));
    for (std::int64_t i = 0; i < count; ++i) found.push_back(element(store, i));
    return found;
}

}  // namespace faultrun::stacks::node
