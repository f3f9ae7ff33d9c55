#include "run/observers/outputs.hpp"

#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <utility>

#include "sys/fd.hpp"
#include "sys/hash.hpp"

namespace faultrun::run {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t lines_hashed = 250'000;
constexpr std::size_t longest_masked_line = 1000;

// How long something took, and when, can agree between runs by chance.
std::uint32_t hash_of_line(std::string line) {
    static const re2::RE2 times(
        R"(\d[\d.]* ?(?:[mun]?s|secs?|seconds?)\b|\d+:\d\d(?::\d\d)?[\d.,]*)", re2::RE2::Latin1);
    if (line.size() <= longest_masked_line) re2::RE2::GlobalReplace(&line, times, "");
    return static_cast<std::uint32_t>(std::hash<std::string>{}(line));
}

// Takes text in pieces. A long line counts as several, so that it needs no more memory.
class LineHasher {
public:
    void add(std::string_view piece) {
        constexpr std::size_t longest = 1 << 16;
        while (!piece.empty() && hashes_.size() <= lines_hashed) {
            const std::string_view room = piece.substr(0, longest - line_.size());
            const std::string_view part =
                room.substr(0, std::min(room.find('\n'), room.size() - 1) + 1);
            line_ += part;
            piece.remove_prefix(part.size());
            if (line_.ends_with('\n') || line_.size() == longest)
                hashes_.push_back(hash_of_line(std::exchange(line_, "")));
        }
    }

    std::vector<std::uint32_t> finish() {
        if (hashes_.size() > lines_hashed) return {};
        if (!line_.empty()) hashes_.push_back(hash_of_line(line_));
        std::ranges::sort(hashes_);
        return std::move(hashes_);
    }

private:
    std::string line_;
    std::vector<std::uint32_t> hashes_;
};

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
    const auto after = stamps();
    for (const auto& [name, stamp] : after) {
        const auto old = before_.find(name);
        if (old != before_.end() && old->second == stamp) continue;
        outputs.push_back(measure(directory_ / name, name));
        outputs.back().existed = old != before_.end();
    }
    for (const auto& [name, stamp] : before_) {
        if (after.contains(name)) continue;
        const auto bytes = static_cast<std::uint64_t>(std::get<1>(stamp));
        outputs.push_back({.path = name, .bytes = bytes, .existed = true, .removed = true});
    }
    return outputs;
}

Output measure(const fs::path& file, std::string name) {
    Output output{.path = std::move(name)};
    output.hash = sys::hash_file(file).value_or("");
    // POSIX's CRC, which a check can work out with no tool of ours.
    boost::crc_optimal<32, 0x04c11db7, 0, 0xffffffff> crc;
    LineHasher lines;
    sys::read_pieces(file, [&](std::string_view piece) {
        crc.process_bytes(piece.data(), piece.size());
        output.bytes += piece.size();
        output.lines += std::ranges::count(piece, '\n');
        output.is_text = output.is_text && piece.find('\0') == std::string_view::npos;
        if (output.is_text) lines.add(piece);
    });
    for (std::uint64_t size = output.bytes; size > 0; size >>= 8) crc.process_byte(size & 0xff);
    output.cksum = crc.checksum();
    if (output.is_text) output.line_hashes = lines.finish();
    return output;
}

}  // namespace faultrun::run
