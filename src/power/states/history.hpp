// A record under one model of a disk: when each change was forced onto it.
//
// A moment is a number of changes that have returned. At a moment, a change that has returned and
// is not forced is pending, and a power cut may lose it.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "power/record/record.hpp"

namespace faultrun::power {

class History {
public:
    /// The record must outlive this.
    History(const Record& source, DiskModel disk_model);

    const Record& record;
    const DiskModel model;

    /// A write that a sync of a range has taken only a part of is not forced.
    bool is_forced(Index change, Index moment) const { return forced_by_[change] < moment; }
    /// The last moment at which something of the change is pending. It is the change's own index
    /// if there is no such moment.
    Index last_pending(Index change) const;
    /// Whether a failed sync has dropped the write by then.
    bool is_dropped(Index change, Index moment) const {
        return dropped_[change] && is_forced(change, moment);
    }

    const std::vector<Index>& name_changes() const { return name_changes_; }
    const std::vector<Index>& metadata_changes() const { return metadata_changes_; }
    /// A node's writes, resizes, changes of attributes and syncs of ranges.
    const std::vector<Index>& changes_of(Index node) const;
    /// The size that the program saw at a moment.
    std::uint64_t size_at(Index node, Index moment) const;
    bool has_range_syncs(Index node) const { return range_synced_[node]; }

    /// The entries of a folder that states can differ in, or that lead to such entries.
    const std::vector<Index>& varying_entries(Index folder) const;
    /// Those that are the same in every state, with all that is beneath them.
    const std::map<std::string, Index>& fixed_entries(Index folder) const;

private:
    class Forcer;
    void sort_entries();

    std::vector<Index> forced_by_;
    std::vector<bool> dropped_;
    std::vector<bool> range_synced_;
    std::vector<Index> name_changes_;
    std::vector<Index> metadata_changes_;
    std::unordered_map<Index, std::vector<Index>> changes_of_;
    std::unordered_map<Index, std::vector<Index>> varying_;
    std::unordered_map<Index, std::map<std::string, Index>> fixed_;
};

}  // namespace faultrun::power
