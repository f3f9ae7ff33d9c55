#include "sys/maps.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <charconv>

#include "sys/text.hpp"

namespace faultrun::sys {

std::uint64_t leading_number(std::string_view text, int base) {
    text = trim(text);
    if (text.starts_with("0x")) text.remove_prefix(2);
    std::uint64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value, base);
    return value;
}

void Region::clip(std::uint64_t from, std::uint64_t to) {
    offset += std::max(start, from) - start;
    start = std::max(start, from);
    end = std::min(end, to);
}

int Region::protection() const {
    return (readable ? PROT_READ : 0) | (writable ? PROT_WRITE : 0) | (executable ? PROT_EXEC : 0);
}

std::vector<Region> parse_maps(std::string_view text) {
    const auto hex = [](std::string_view field) { return leading_number(field, 16); };
    const auto device = [&](std::string_view field) {
        return makedev(static_cast<unsigned>(hex(field)),
                       static_cast<unsigned>(hex(field.substr(field.find(':') + 1))));
    };
    std::vector<Region> all;
    for (const std::string_view line : split(text, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 5 || fields[1].size() < 4) continue;
        all.push_back({.start = hex(fields[0]),
                       .end = hex(fields[0].substr(fields[0].find('-') + 1)),
                       .writable = fields[1][1] == 'w',
                       .executable = fields[1][2] == 'x',
                       .shared = fields[1][3] == 's',
                       .offset = hex(fields[2]),
                       .inode = leading_number(fields[4]),
                       .path = fields.size() > 5 ? std::string(fields[5].begin(), line.end()) : "",
                       .readable = fields[1][0] == 'r',
                       .device = device(fields[3])});
    }
    return all;
}

}  // namespace faultrun::sys
