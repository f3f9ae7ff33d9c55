#include "faults/disk/page_ledger.hpp"

#include <algorithm>
#include <boost/icl/interval_set.hpp>
#include <map>

namespace faultrun::faults {

namespace {

using Range = boost::icl::right_open_interval<std::uint64_t>;
using Pages = boost::icl::interval_set<std::uint64_t, std::less, Range>;

std::uint64_t pages_for(std::uint64_t bytes) {
    return bytes / page_size + (bytes % page_size != 0 ? 1 : 0);
}

Range touched_by(Extent extent) {
    return extent.begin < extent.end ? Range(extent.begin / page_size, pages_for(extent.end))
                                     : Range();
}

}  // namespace

struct PageLedger::State {
    std::uint64_t free;
    std::map<FileId, Pages> files;

    Pages missing(FileId file, Extent extent) const {
        const Pages wanted(touched_by(extent));
        return wanted - (files.at(file) & wanted);
    }
};

PageLedger::PageLedger(std::uint64_t free_bytes)
    : state_(std::make_unique<State>(State{pages_for(free_bytes), {}})) {}

PageLedger::~PageLedger() = default;

std::uint64_t PageLedger::free_bytes() const {
    return state_->free * page_size;
}

bool PageLedger::knows(FileId file) const {
    return state_->files.contains(file);
}

void PageLedger::enter(FileId file, const std::vector<Extent>& extents) {
    Pages& pages = state_->files[file];
    for (const Extent& extent : extents) pages += touched_by(extent);
}

std::vector<Extent> PageLedger::holes(FileId file, Extent extent) const {
    const Pages gaps = state_->missing(file, extent);
    std::vector<Extent> found;
    found.reserve(gaps.iterative_size());
    for (const Range& gap : gaps)
        found.push_back({gap.lower() * page_size, gap.upper() * page_size});
    return found;
}

std::uint64_t PageLedger::room_for(FileId file, Extent extent) const {
    std::uint64_t left = state_->free;
    for (const Range& gap : state_->missing(file, extent)) {
        const std::uint64_t needed = gap.upper() - gap.lower();
        if (needed > left)
            return std::max((gap.lower() + left) * page_size, extent.begin) - extent.begin;
        left -= needed;
    }
    return extent.end - extent.begin;
}

std::vector<Extent> PageLedger::take(FileId file, Extent extent) {
    std::vector<Extent> taken = holes(file, extent);
    for (const Extent& hole : taken) state_->free -= (hole.end - hole.begin) / page_size;
    enter(file, taken);
    return taken;
}

void PageLedger::release(FileId file, Extent extent) {
    const auto found = state_->files.find(file);
    const Range whole(pages_for(extent.begin), extent.end / page_size);
    if (found == state_->files.end() || whole.lower() >= whole.upper()) return;
    state_->free += boost::icl::length(found->second & whole);
    found->second -= whole;
}

void PageLedger::forget(FileId file) {
    release(file, {0, UINT64_MAX});
    state_->files.erase(file);
}

}  // namespace faultrun::faults
