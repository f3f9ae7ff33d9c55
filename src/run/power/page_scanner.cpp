#include "run/power/page_scanner.hpp"

#include <unistd.h>

#include <algorithm>

namespace faultrun::run {

PageScanner::PageScanner(std::shared_ptr<const sys::Fd> file) : file_(std::move(file)) {
    each_changed(0, power::file_end, [](std::uint64_t, std::string_view) {});
}

// A mapped file is often sparse and very large, so its holes are not read.
void PageScanner::each_changed(std::uint64_t from, std::uint64_t to,
                               const std::function<void(std::uint64_t, std::string_view)>& take) {
    const int fd = file_->get();
    to = power::page_end(std::min<std::uint64_t>(to, ::lseek(fd, 0, SEEK_END)));
    const auto look = [&](std::uint64_t at, std::string_view page) {
        // Without the zeros at its end, a page has the same hash when the file grows.
        const std::string_view used = page.substr(0, page.find_last_not_of('\0') + 1);
        if (used.empty() && hashes_.erase(at) == 0) return;
        const std::size_t hash = std::hash<std::string_view>{}(used);
        if (used.empty() || std::exchange(hashes_[at], hash) != hash) take(at, page);
    };
    for (std::uint64_t at = power::page_start(from); at < to;) {
        const off_t data = ::lseek(fd, static_cast<off_t>(at), SEEK_DATA);
        const auto known = hashes_.lower_bound(at);
        at = std::min({data < 0 ? to : power::page_start(data), to,
                       known != hashes_.end() ? known->first : to});
        constexpr std::uint64_t pages_at_once = 16;
        const std::uint64_t end = std::min(to, at + pages_at_once * power::page_size);
        power::read_range(fd, at, end - at, [&](std::string_view piece) {
            for (; !piece.empty(); at += power::page_size) {
                look(at, piece.substr(0, power::page_size));
                piece.remove_prefix(std::min<std::size_t>(piece.size(), power::page_size));
            }
        });
        at = end;
    }
}

std::vector<power::Extent> PageScanner::changed(power::RecordWriter& writer, std::uint64_t from,
                                                std::uint64_t to) {
    std::vector<power::Extent> runs;
    each_changed(from, to, [&](std::uint64_t at, std::string_view page) {
        if (runs.empty() || runs.back().end() != at) runs.push_back({at, 0, writer.data_size()});
        runs.back().length += page.size();
        writer.add_data(page);
    });
    return runs;
}

void PageScanner::forget_from(std::uint64_t offset) {
    hashes_.erase(hashes_.lower_bound(offset), hashes_.end());
}

}  // namespace faultrun::run
