#include "power/states/history.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace faultrun::power {

namespace {

template <class Map>
const typename Map::mapped_type& list_of(const Map& lists, Index key) {
    static const typename Map::mapped_type empty;
    const auto found = lists.find(key);
    return found != lists.end() ? found->second : empty;
}

}  // namespace

// Goes through the changes in order, and notes the sync that forces each.
class History::Forcer {
public:
    explicit Forcer(History& history) : history_(history), record_(history.record) {}

    void add(Index index) {
        const Change& change = record_[index];
        if (change.kind == ChangeKind::failed_sync) drop(index, change.node);
        if (change.kind == ChangeKind::sync) sync(index, change);
        if (change.is_sync() || change.is_foreign || !is_on_disk(change)) {
            history_.forced_by_[index] = index;
            return;
        }
        everything_.push_back(index);
        if (change.is_metadata()) journal_.push_back(index);
        Pending& own = pending_[change.node];
        own.journalled.push_back(index);
        if (!change.changes_names()) return own.contents.push_back(index);

        std::array<Index, 2>& earlier = earlier_on_name_[index];
        for (std::size_t side = 0; side < earlier.size(); ++side) {
            const Index entry = side == 0 ? change.from : change.to;
            earlier.at(side) = none;
            if (entry == none) continue;
            earlier.at(side) =
                std::exchange(last_on_name_.try_emplace(entry, none).first->second, index);
            Pending& folder = pending_[record_.catalogue.entries[entry].folder];
            folder.contents.push_back(index);
            folder.journalled.push_back(index);
        }
    }

private:
    struct Pending {
        std::vector<Index> contents;    // A file's data, size and attributes; a folder's entries.
        std::vector<Index> journalled;  // Those, and the changes to its own names.
    };

    bool is_on_disk(const Change& change) const {
        return record_.node(change.node).on_disk ||
               (change.to != none && change.other != none && record_.node(change.other).on_disk);
    }

    // With the earlier changes to the same names.
    void force(Index change, Index sync) {
        for (std::vector<Index> todo{change}; !todo.empty();) {
            const Index next = todo.back();
            todo.pop_back();
            if (next == none || history_.forced_by_[next] != none) continue;
            history_.forced_by_[next] = sync;
            if (const auto found = earlier_on_name_.find(next); found != earlier_on_name_.end())
                todo.insert(todo.end(), found->second.begin(), found->second.end());
        }
    }

    void drop(Index index, Index node) {
        std::erase_if(pending_[node].contents, [&](Index change) {
            if (record_[change].kind != ChangeKind::write || history_.forced_by_[change] != none)
                return false;
            history_.forced_by_[change] = index;
            history_.dropped_[change] = true;
            return true;
        });
    }

    void sync(Index index, const Change& sync) {
        if (sync.node == none) {
            for (; synced_ < everything_.size() && everything_[synced_] < sync.began; ++synced_)
                force(everything_[synced_], index);
            return;
        }
        Pending& pending = pending_[sync.node];
        if (history_.model == DiskModel::journal) commit(index, sync, pending.journalled);
        // A file may have any number of pending writes that no sync of a range ever takes.
        constexpr std::size_t recent = 64;
        std::vector<Index>& list = pending.contents;
        const bool is_range = sync.bytes.length > 0;
        const auto from = list.end() - static_cast<std::ptrdiff_t>(
                                           is_range ? std::min(list.size(), recent) : list.size());
        const auto is_settled = [&](Index earlier) {
            const Change& change = record_[earlier];
            if (earlier >= sync.began) return false;
            if (change.kind == ChangeKind::attributes && sync.data_only) return false;
            if (change.kind == ChangeKind::write && is_range &&
                change.bytes.clipped(sync.bytes.offset, sync.bytes.end()) != change.bytes)
                return false;
            force(earlier, index);
            return true;
        };
        list.erase(std::remove_if(from, list.end(), is_settled), list.end());
    }

    // A sync commits the journal up to the file's last change. fdatasync needs to only if the size
    // has changed, or the file is new.
    void commit(Index index, const Change& sync, std::vector<Index>& changes) {
        const auto end = std::ranges::lower_bound(changes, sync.began);
        const bool is_folder = S_ISDIR(record_.node(sync.node).attributes.mode);
        const auto changes_size = [&](Index earlier) {
            const Change& change = record_[earlier];
            const bool is_synced =
                sync.bytes.length == 0 || change.kind != ChangeKind::write ||
                change.bytes.clipped(sync.bytes.offset, sync.bytes.end()).length > 0;
            return is_synced &&
                   (change.kind == ChangeKind::create || change.size != change.old_size);
        };
        if (end == changes.begin()) return;
        const Index last = *std::prev(end);
        if (sync.data_only && !is_folder && std::none_of(changes.begin(), end, changes_size)) {
            // A later fsync still has to commit it.
            changes.erase(changes.begin(), std::prev(end));
            return;
        }
        for (; committed_ < journal_.size() && journal_[committed_] <= last; ++committed_)
            force(journal_[committed_], index);
        changes.erase(changes.begin(), end);
    }

    History& history_;
    const Record& record_;
    std::vector<Index> everything_;
    std::size_t synced_ = 0;
    std::vector<Index> journal_;
    std::size_t committed_ = 0;
    std::unordered_map<Index, Pending> pending_;
    std::unordered_map<Index, Index> last_on_name_;
    std::unordered_map<Index, std::array<Index, 2>> earlier_on_name_;
};

History::History(const Record& source, DiskModel disk_model)
    : record(source),
      model(disk_model),
      forced_by_(record.size(), none),
      dropped_(record.size()),
      range_synced_(record.catalogue.nodes.size()) {
    Forcer forcer(*this);
    for (Index index = 0; index < record.size(); ++index) {
        const Change& change = record[index];
        forcer.add(index);
        if (change.is_metadata()) metadata_changes_.push_back(index);
        const bool is_range_sync = change.kind == ChangeKind::sync && change.bytes.length > 0;
        if (is_range_sync) range_synced_[change.node] = true;
        if (change.changes_names()) {
            name_changes_.push_back(index);
        } else if (!change.is_sync() || is_range_sync) {
            changes_of_[change.node].push_back(index);
        }
    }
    sort_entries();
}

// A file with several names counts as varying too, so that its names stay one file.
void History::sort_entries() {
    const std::vector<Entry>& entries = record.catalogue.entries;
    std::vector<bool> varies(entries.size());
    std::unordered_multimap<Index, Index> first_names;
    for (Index entry = 0; entry < entries.size(); ++entry)
        first_names.emplace(entries[entry].first, entry);

    std::vector<Index> nodes;
    const auto mark = [&](Index entry) {
        if (entry == none || varies[entry]) return;
        varies[entry] = true;
        varying_[entries[entry].folder].push_back(entry);
        nodes.push_back(entries[entry].folder);
    };
    for (const Index index : name_changes_) {
        mark(record[index].from);
        mark(record[index].to);
        nodes.push_back(record[index].node);
    }
    for (const auto& changed : changes_of_) nodes.push_back(changed.first);
    for (const Entry& entry : entries) {
        if (entry.first != none && first_names.count(entry.first) > 1) nodes.push_back(entry.first);
    }
    while (!nodes.empty()) {
        const auto [begin, end] = first_names.equal_range(nodes.back());
        nodes.pop_back();
        for (auto it = begin; it != end; ++it) mark(it->second);
    }
    for (Index entry = 0; entry < entries.size(); ++entry) {
        const Entry& it = entries[entry];
        if (!varies[entry] && it.first != none) fixed_[it.folder].emplace(it.name, it.first);
    }
}

Index History::last_pending(Index change) const {
    return std::min(forced_by_[change], record.size());
}

const std::vector<Index>& History::changes_of(Index node) const {
    return list_of(changes_of_, node);
}

std::uint64_t History::size_at(Index node, Index moment) const {
    const std::vector<Index>& changes = changes_of(node);
    const auto end = std::ranges::lower_bound(changes, moment);
    return end == changes.begin() ? record.node(node).contents.size : record[*std::prev(end)].size;
}

const std::vector<Index>& History::varying_entries(Index folder) const {
    return list_of(varying_, folder);
}

const std::map<std::string, Index>& History::fixed_entries(Index folder) const {
    return list_of(fixed_, folder);
}

}  // namespace faultrun::power
