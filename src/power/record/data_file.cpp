#include "power/record/data_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace faultrun::power {

namespace {

constexpr std::size_t piece_bytes = 64 << 10;

// The extent that holds `offset`, or the gap before the next one, from there on.
Extent stretch_at(const Contents& contents, std::size_t& next, std::uint64_t offset) {
    const std::vector<Extent>& extents = contents.extents;
    while (next < extents.size() && extents[next].end() <= offset) ++next;
    if (next == extents.size()) return {offset, file_end - offset};
    if (extents[next].offset > offset) return {offset, extents[next].offset - offset};
    return extents[next].clipped(offset, file_end);
}

bool reads_as(int fd, std::uint64_t offset, std::string_view bytes) {
    bool is_same = true;
    read_range(fd, offset, bytes.size(), [&](std::string_view piece) {
        is_same = is_same && bytes.starts_with(piece);
        bytes.remove_prefix(piece.size());
    });
    return is_same && bytes.empty();
}

// A sparse file may be far larger than the disk, so its holes are not read.
bool is_zeros(int fd, std::uint64_t from, std::uint64_t to) {
    bool zeros = true;
    while (zeros && from < to) {
        const off_t data = ::lseek(fd, static_cast<off_t>(from), SEEK_DATA);
        if (data < 0 || static_cast<std::uint64_t>(data) >= to) break;
        const std::uint64_t length = std::min<std::uint64_t>(to - data, piece_bytes);
        read_range(fd, data, length, [&](std::string_view piece) {
            zeros = zeros && piece.find_first_not_of('\0') == piece.npos;
        });
        from = data + length;
    }
    return zeros;
}

}  // namespace

Extent Extent::clipped(std::uint64_t from, std::uint64_t to) const {
    from = std::clamp(from, offset, end());
    to = std::clamp(to, from, end());
    return {from, to - from, source == zeros ? zeros : source + (from - offset)};
}

void each_difference(const Contents& a, const Contents& b,
                     const std::function<void(const Extent&, const Extent&)>& take) {
    std::size_t next_a = 0;
    std::size_t next_b = 0;
    for (std::uint64_t at = 0; at < a.size;) {
        const Extent in_a = stretch_at(a, next_a, at);
        const Extent in_b = stretch_at(b, next_b, at);
        const std::uint64_t end = std::min({in_a.end(), in_b.end(), a.size});
        if (in_a.source != in_b.source) take(in_a.clipped(at, end), in_b.clipped(at, end));
        at = end;
    }
}

void read_range(int fd, std::uint64_t offset, std::uint64_t length,
                const std::function<void(std::string_view)>& take) {
    std::array<char, piece_bytes> piece;
    while (length > 0) {
        const auto count = TEMP_FAILURE_RETRY(::pread(fd, piece.data(),
                                                      std::min<std::uint64_t>(length, piece.size()),
                                                      static_cast<off_t>(offset)));
        if (count < 0) sys::throw_errno("cannot read a file of the run");
        if (count == 0) return;
        take({piece.data(), static_cast<std::size_t>(count)});
        offset += count;
        length -= count;
    }
}

AppendedFile::AppendedFile(const std::filesystem::path& path)
    : file_(sys::open_file(path, O_WRONLY | O_CREAT | O_TRUNC)) {}

void AppendedFile::append(std::string_view bytes) {
    buffer_ += bytes;
    size_ += bytes.size();
    if (buffer_.size() >= piece_bytes) flush();
}

void AppendedFile::flush() {
    sys::write_all(file_.get(), buffer_, "the record of the disk");
    buffer_.clear();
}

DataFile::DataFile(const std::filesystem::path& path) : file_(sys::open_file(path, O_RDONLY)) {}

void DataFile::read(const Extent& extent, const std::function<void(std::string_view)>& take) const {
    if (extent.source != Extent::zeros)
        return read_range(file_.get(), extent.source, extent.length, take);
    const std::string zeros(std::min<std::uint64_t>(extent.length, piece_bytes), '\0');
    for (std::uint64_t done = 0; done < extent.length; done += zeros.size())
        take(std::string_view(zeros).substr(0, extent.length - done));
}

void DataFile::write_to(int fd, const Extent& extent) const {
    const auto offset = static_cast<off_t>(extent.offset);
    if (extent.source == Extent::zeros &&
        ::fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
                    static_cast<off_t>(extent.length)) == 0)
        return;
    if (::lseek(fd, offset, SEEK_SET) < 0) sys::throw_errno("cannot write a state of the disk");
    read(extent, [&](std::string_view piece) { sys::write_all(fd, piece, "a state of the disk"); });
}

bool DataFile::is_in(int fd, const Contents& contents) const {
    if (static_cast<std::uint64_t>(::lseek(fd, 0, SEEK_END)) != contents.size) return false;
    std::uint64_t at = 0;
    for (const Extent& extent : contents.extents) {
        bool is_same = is_zeros(fd, std::exchange(at, extent.offset), extent.offset);
        read(extent, [&](std::string_view piece) {
            is_same = is_same && reads_as(fd, at, piece);
            at += piece.size();
        });
        if (!is_same) return false;
    }
    return is_zeros(fd, at, contents.size);
}

bool DataFile::are_equal(const Contents& a, const Contents& b) const {
    if (a.size != b.size) return false;
    bool is_same = true;
    each_difference(a, b, [&](const Extent& in_a, const Extent& in_b) {
        const auto [data, other] = std::minmax(in_a.source, in_b.source);
        std::uint64_t at = other;
        if (!is_same) return;
        read_range(file_.get(), data, in_a.length, [&](std::string_view piece) {
            is_same = is_same && (at == Extent::zeros ? piece.find_first_not_of('\0') == piece.npos
                                                      : reads_as(file_.get(), at, piece));
            if (at != Extent::zeros) at += piece.size();
        });
    });
    return is_same;
}

}  // namespace faultrun::power
