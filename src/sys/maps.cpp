#include "sys/maps.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <charconv>

#include "sys/text.hpp"

namespace faultrun::sys {

namespace {

std::uint64_t number(std::string_view text, int base) {
    std::uint64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value, base);
    return value;
}

std::uint64_t device(std::string_view text) {
    return makedev(static_cast<unsigned>(number(text, 16)),
                   static_cast<unsigned>(number(text.substr(text.find(':') + 1), 16)));
}

}  // namespace

int Region::protection() const {
    return (readable ? PROT_READ : 0) | (writable ? PROT_WRITE : 0) | (executable ? PROT_EXEC : 0);
}

std::vector<Region> parse_maps(std::string_view text) {
    std::vector<Region> all;
    for (const std::string_view line : split(text, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 5 || fields[1].size() < 4) continue;
        all.push_back({.start = number(fields[0], 16),
                       .end = number(fields[0].substr(fields[0].find('-') + 1), 16),
                       .writable = fields[1][1] == 'w',
                       .executable = fields[1][2] == 'x',
                       .shared = fields[1][3] == 's',
                       .offset = number(fields[2], 16),
                       .inode = number(fields[4], 10),
                       .path = fields.size() > 5 ? std::string(fields[5].begin(), line.end()) : "",
                       .readable = fields[1][0] == 'r',
                       .device = device(fields[3])});
    }
    return all;
}

}  // namespace faultrun::sys
