#include "run/observers/outputs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "sys/fd.hpp"
#include "sys/hash.hpp"

namespace faultrun::run {

namespace fs = std::filesystem;

namespace {

// POSIX's CRC, which a check can work out with no tool of ours.
std::uint32_t cksum_of(const fs::path& file) {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
        std::uint32_t rest = byte << 24;
        for (int bit = 0; bit < 8; ++bit) rest = rest << 1 ^ (rest >> 31 != 0 ? 0x04c11db7 : 0);
        table[byte] = rest;
    }
    std::uint32_t crc = 0;
    std::uint64_t size = 0;
    const auto add = [&](std::uint8_t byte) { crc = crc << 8 ^ table[crc >> 24 ^ byte]; };
    sys::read_pieces(file, [&](std::string_view piece) {
        for (const char c : piece) add(c);
        size += piece.size();
    });
    for (; size > 0; size >>= 8) add(size & 0xff);
    return ~crc;
}

}  // namespace

OutputMeter::OutputMeter(fs::path directory)
    : directory_(std::move(directory)), before_(stamps()) {}

std::map<std::string, OutputMeter::Stamp> OutputMeter::stamps() const {
    std::map<std::string, Stamp> found;
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(directory_, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
        struct stat info {};
        if (::lstat(entry->path().c_str(), &info) < 0 || !S_ISREG(info.st_mode)) continue;
        found[entry->path().lexically_relative(directory_)] = {
            info.st_ino, info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
    }
    return found;
}

std::vector<Output> OutputMeter::changed() const {
    std::vector<Output> outputs;
    for (const auto& [name, stamp] : stamps()) {
        const auto old = before_.find(name);
        if (old != before_.end() && old->second == stamp) continue;
        outputs.push_back(measure(directory_ / name, name));
        if (old != before_.end()) outputs.back().cksum = cksum_of(directory_ / name);
    }
    return outputs;
}

Output measure(const fs::path& file, std::string name) {
    Output output{.path = std::move(name)};
    output.hash = sys::hash_file(file).value_or("");
    sys::read_pieces(file, [&](std::string_view piece) {
        output.bytes += piece.size();
        output.lines += std::ranges::count(piece, '\n');
        output.is_text = output.is_text && piece.find('\0') == std::string_view::npos;
    });
    return output;
}

}  // namespace faultrun::run
