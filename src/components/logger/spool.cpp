#include "components/logger/spool.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "components/logger/records.hpp"

namespace faultrun::components::detail {
namespace {

std::string mount_file(const std::string& spool) {
    return spool + "/mount";
}

/// Returns "" if the file is missing. Its records are then dropped, so stat must confirm that.
std::string contents_of(const std::string& path) {
    if (auto bytes = sys::read_file(path)) return std::move(*bytes);
    const int error = errno;
    if (error == ENOENT && !size_of(path)) return {};
    throw std::system_error(error, std::generic_category(), "cannot read " + path);
}

/// A power cut can keep a later sector of a write that was never synced, and leave zeros before it.
bool has_unwritten_sector(std::string_view file, std::size_t from, std::size_t to) {
    constexpr std::size_t sector = 512;
    for (auto end = (from / sector + 1) * sector; end <= to; from = end, end += sector) {
        if (file.find_first_not_of('\0', from) >= end) return true;
    }
    return false;
}

void save_mount(const std::string& spool, const std::string& mount) {
    std::string record;
    append_record(record, mount);
    const auto path = mount_file(spool);
    // The file is not truncated, so a kill cannot empty it. The record's length marks its end.
    sys::write_all(sys::open_file(path, O_WRONLY | O_CREAT | O_DSYNC).get(), record, path);
}

}  // namespace

LockedSpool lock_spool(const std::string& spool) {
    make_folders(spool);
    LockedSpool locked{.lock = sys::open_file(spool, O_RDONLY | O_DIRECTORY)};
    // Any other failure means that the file system has no locks. The spool is still usable.
    if (::flock(locked.lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        throw std::runtime_error(spool + " is in use by another logger");
    }
    for (const auto& segment : list_segments(spool)) {
        const auto path = spool + '/' + segment.file_name();
        const auto size = size_of(path);
        if (!size) sys::throw_errno("cannot reach " + path);
        locked.segments.push_back({segment, {.bytes = segment.base + *size}, true});
    }
    if (!locked.segments.empty()) {
        const auto saved = contents_of(mount_file(spool));
        locked.mount = first_record(saved).value_or("");
    }
    return locked;
}

void write_to_spool(const std::string& spool, const Segment& segment, const ByteRange& range,
                    const std::string& mount) {
    const bool begins = range.offset == segment.base;
    if (begins) {
        make_folders(spool);
        save_mount(spool, mount);
    }
    if (!write_segment(spool, segment, range, begins ? IfMissing::create : IfMissing::give_up)) {
        throw std::runtime_error(spool + '/' + segment.file_name() + " was deleted or cut short");
    }
}

std::uint64_t drain(const std::string& spool, const SpoolSegment& segment, Position from,
                    Folder& folder) {
    const auto file = contents_of(spool + '/' + segment.segment.file_name());
    const auto bytes = std::string_view(file).substr(0, segment.size());

    std::uint64_t found = 0;
    std::uint64_t gaps = 0;
    std::size_t intact_until = from.bytes - segment.segment.base;
    for (auto at = intact_until; at < bytes.size(); ++at) {
        const auto start = at;
        while (const auto data = first_record(bytes.substr(at))) {
            // The version record at the start of a stream is not one of the caller's records.
            if (segment.segment.base + at > 0) ++found;
            at += data->size() + record_overhead;
        }
        if (at == start) continue;
        if (start > intact_until && !has_unwritten_sector(bytes, intact_until, start)) ++gaps;
        intact_until = at;
        folder.write(segment.segment.stream,
                     {segment.segment.base + start, {bytes.substr(start, at - start)}});
    }
    if (segment.inherited) return gaps + (bytes.size() < segment.size() ? 1 : 0);
    const auto expected = segment.end.records - from.records;
    return expected - std::min(expected, found);
}

}  // namespace faultrun::components::detail
