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

std::string mount_note(const std::string& spool) {
    return spool + "/mount";
}

/// Empty if there is no such file. Two calls must agree on that, as its records are then given up.
std::string contents_of(const std::string& path) {
    if (auto bytes = sys::read_file(path)) return std::move(*bytes);
    const int error = errno;
    if (error == ENOENT && !size_of(path)) return {};
    throw std::system_error(error, std::generic_category(), "cannot read " + path);
}

void note_mount(const std::string& spool, const std::string& mount) {
    std::string record;
    append_record(record, mount);
    const auto path = mount_note(spool);
    // Not truncated first, so that a kill cannot empty it. The record's length marks its end.
    sys::write_all(sys::open_file(path, O_WRONLY | O_CREAT | O_DSYNC).get(), record, path);
}

}  // namespace

SpoolClaim claim_spool(const std::string& spool) {
    make_folders(spool);
    SpoolClaim claim{.lock = sys::open_file(spool, O_RDONLY | O_DIRECTORY)};
    // Any other failure means a file system without locks, which still makes a spool.
    if (::flock(claim.lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        throw std::runtime_error(spool + " is in use by another logger");
    }
    for (const auto& piece : list_pieces(spool)) {
        const auto path = spool + '/' + piece.file_name();
        const auto size = size_of(path);
        if (!size) sys::throw_errno("cannot reach " + path);
        claim.pieces.push_back({piece, {.bytes = piece.base + *size}, true});
    }
    if (!claim.pieces.empty()) {
        const auto note = contents_of(mount_note(spool));
        claim.mount = first_record(note).value_or("");
    }
    return claim;
}

void write_to_spool(const std::string& spool, const Piece& piece, const Stretch& stretch,
                    const std::string& mount) {
    const bool begins = stretch.offset == piece.base;
    if (begins) {
        make_folders(spool);
        note_mount(spool, mount);
    }
    if (!write_piece(spool, piece, stretch, begins ? IfMissing::create : IfMissing::give_up)) {
        throw std::runtime_error(spool + '/' + piece.file_name() + " was deleted or cut short");
    }
}

std::uint64_t drain(const std::string& spool, const SpoolPiece& piece, Position from,
                    Folder& folder) {
    const auto file = contents_of(spool + '/' + piece.piece.file_name());
    const auto bytes = std::string_view(file).substr(0, piece.size());

    std::uint64_t found = 0;
    std::uint64_t gaps = 0;
    std::size_t whole_until = from.bytes - piece.piece.base;
    for (auto at = whole_until; at < bytes.size(); ++at) {
        const auto start = at;
        while (const auto data = first_record(bytes.substr(at))) {
            // The version record, with which a stream begins, is nobody's record.
            if (piece.piece.base + at > 0) ++found;
            at += data->size() + record_overhead;
        }
        if (at == start) continue;
        if (start > whole_until) ++gaps;
        whole_until = at;
        folder.write(piece.piece.stream,
                     {piece.piece.base + start, {bytes.substr(start, at - start)}});
    }
    if (piece.inherited) return gaps + (bytes.size() < piece.size() ? 1 : 0);
    const auto expected = piece.end.records - from.records;
    return expected - std::min(expected, found);
}

}  // namespace faultrun::components::detail
