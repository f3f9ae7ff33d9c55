// The accounting of an imitated disk: which pages each file has, and how many are free.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "faults/engine/trace_types.hpp"

namespace faultrun::faults {

inline constexpr std::uint64_t page_size = 4096;

/// Bytes `begin` up to `end` of a file.
struct Extent {
    std::uint64_t begin;
    std::uint64_t end;
};

class PageLedger {
public:
    /// The free bytes are rounded up to whole pages.
    explicit PageLedger(std::uint64_t free_bytes);
    ~PageLedger();

    std::uint64_t free_bytes() const;
    bool knows(FileId file) const;
    /// Enters a file with the space that it already has, at no charge.
    void enter(FileId file, const std::vector<Extent>& extents);

    /// The pages that `extent` touches and the file does not have.
    std::vector<Extent> holes(FileId file, Extent extent) const;
    /// How many bytes from the start of `extent` there is room for.
    std::uint64_t room_for(FileId file, Extent extent) const;
    /// Charges the file for `extent`, which must fit. Returns the parts that were new.
    std::vector<Extent> take(FileId file, Extent extent);
    /// Frees the pages that lie wholly inside `extent`.
    void release(FileId file, Extent extent);
    /// Frees all of a file's pages. Its inode number may then name another file.
    void forget(FileId file);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace faultrun::faults
