#include "run/observers/outputs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "sys/fd.hpp"
#include "sys/hash.hpp"

namespace faultrun::run {

namespace fs = std::filesystem;

namespace {

// POSIX's CRC, which a check can work out with no tool of ours.
std::uint32_t cksum_of(const fs::path& file) {
    boost::crc_optimal<32, 0x04c11db7, 0, 0xffffffff> crc;
    std::uint64_t size = 0;
    sys::read_pieces(file, [&](std::string_view piece) {
        crc.process_bytes(piece.data(), piece.size());
        size += piece.size();
    });
    for (; size > 0; size >>= 8) crc.process_byte(size & 0xff);
    return crc.checksum();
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
