// A file's bytes while writes are laid over one another.
#pragma once

#include <map>
#include <vector>

#include "power/record/data_file.hpp"

namespace faultrun::power {

class Overlay {
public:
    bool empty() const { return extents_.empty(); }

    void put(const Extent& extent) {
        if (extent.length == 0) return;
        if (!empty() && extent.offset < extents_.rbegin()->second.end()) {
            const auto same = extents_.find(extent.offset);
            if (same != extents_.end() && same->second.length == extent.length) {
                same->second = extent;
                return;
            }
            take(extent.offset, extent.end());
        } else if (!empty() && join(extents_.rbegin()->second, extent)) {
            return;
        }
        extents_.emplace_hint(extents_.end(), extent.offset, extent);
    }

    /// Removes what lies between two offsets, and returns it.
    std::vector<Extent> take(std::uint64_t from, std::uint64_t to) {
        std::vector<Extent> taken;
        auto it = extents_.upper_bound(from);
        if (it != extents_.begin() && std::prev(it)->second.end() > from) --it;
        while (from < to && it != extents_.end() && it->first < to) {
            const Extent whole = it->second;
            it = extents_.erase(it);
            taken.push_back(whole.clipped(from, to));
            for (const Extent& rest : {whole.clipped(0, from), whole.clipped(to, file_end)}) {
                if (rest.length > 0) extents_.emplace_hint(it, rest.offset, rest);
            }
        }
        return taken;
    }

    /// The same bytes from the same places always give the same list.
    std::vector<Extent> extents() const {
        std::vector<Extent> list;
        for (const auto& [offset, extent] : extents_) {
            if (extent.source != Extent::zeros && (list.empty() || !join(list.back(), extent)))
                list.push_back(extent);
        }
        return list;
    }

private:
    static bool join(Extent& first, const Extent& next) {
        if (first.end() != next.offset || first.source == Extent::zeros ||
            first.source + first.length != next.source)
            return false;
        first.length += next.length;
        return true;
    }

    std::map<std::uint64_t, Extent> extents_;
};

}  // namespace faultrun::power
