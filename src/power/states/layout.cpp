#include "power/states/layout.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "power/record/real_files.hpp"
#include "power/states/overlay.hpp"
#include "sys/hash.hpp"

namespace faultrun::power {

namespace {

// Decides the fate of each change of metadata, and so what each name leads to.
class Replay {
public:
    Replay(const History& history, const DiskState& state, bool as_seen, std::vector<Index>* lost)
        : history_(history),
          record_(history.record),
          state_(state),
          as_seen_(as_seen),
          lost_(lost) {}

    Layout layout() {
        replay_metadata();
        Layout layout;
        std::set<Index> folders;
        place(layout, "", root_node, folders);
        if (lost_ != nullptr) {
            lost_->insert(lost_->end(), lost_metadata_.begin(), lost_metadata_.end());
            std::ranges::sort(*lost_);
            lost_->erase(std::unique(lost_->begin(), lost_->end()), lost_->end());
        }
        return layout;
    }

    Placed file(Index node) const;

private:
    class File;

    void replay_metadata() {
        std::set<Index> lost_names;
        std::set<Index> lost_nodes;
        // A journal cannot leave one change out.
        const bool has_journal = history_.model == DiskModel::journal;
        const Index until = std::min(state_.metadata_until, has_journal ? state_.omitted : none);
        for (const Index index : history_.metadata_changes()) {
            if (index >= state_.moment) break;
            const Change& change = record_[index];
            const bool follows_loss = change.changes_names() ? lost_names.contains(change.from) ||
                                                                   lost_names.contains(change.to)
                                                             : lost_nodes.contains(change.node);
            if (history_.is_forced(index, state_.moment) ||
                (index < until && index != state_.omitted && !follows_loss)) {
                if (change.from != none) names_[change.from] = change.swaps ? change.other : none;
                if (change.to != none) names_[change.to] = change.node;
                continue;
            }
            lost_metadata_.push_back(index);
            if (index >= until) continue;
            if (change.from != none) lost_names.insert(change.from);
            if (change.to != none) lost_names.insert(change.to);
            if (!change.changes_names()) lost_nodes.insert(change.node);
        }
    }

    void place(Layout& layout, const std::string& path, Index node, std::set<Index>& folders) {
        const bool is_folder = S_ISDIR(record_.node(node).attributes.mode);
        if (is_folder && !folders.insert(node).second) return;
        layout.emplace(path, file(node));
        for (const Index index : history_.varying_entries(node)) {
            const Entry& entry = record_.catalogue.entries[index];
            const auto changed = names_.find(index);
            const Index inner = changed != names_.end() ? changed->second : entry.first;
            if (inner != none) place(layout, child_of(path, entry.name), inner, folders);
        }
    }

    const History& history_;
    const Record& record_;
    const DiskState& state_;
    bool as_seen_;
    std::vector<Index>* lost_;
    std::unordered_map<Index, Index> names_;
    std::vector<Index> lost_metadata_;
};

// Lays one file's changes over what it held. A page goes to the disk whole, so a write or a sync
// that reaches the disk takes along what the cache had in its pages.
class Replay::File {
public:
    File(const Replay& replay, Index node)
        : replay_(replay),
          history_(replay.history_),
          state_(replay.state_),
          node_(node),
          size_(history_.record.node(node).contents.size),
          attributes_(history_.record.node(node).attributes) {
        for (const Extent& extent : history_.record.node(node).contents.extents) disk_.put(extent);
        for (const DataLoss& loss : state_.losses) {
            if (history_.record[loss.write].node == node) losses_.push_back(loss);
        }
    }

    Placed placed() {
        const std::vector<Index>& lost = replay_.lost_metadata_;
        // A file grows through the journal, so it cannot once the journal has stopped.
        const Index stop =
            history_.model == DiskModel::journal && !lost.empty() ? lost.front() : none;
        for (const Index index : history_.changes_of(node_)) {
            if (index >= state_.moment) break;
            const Change& change = history_.record[index];
            if (index > stop) limit_ = std::min(limit_, change.old_size);
            if (change.kind == ChangeKind::write) {
                write(index, change);
            } else if (change.kind == ChangeKind::sync) {
                for (const Extent& it : unwritten_.take(change.bytes.offset, change.bytes.end()))
                    store(it);
            } else if (std::ranges::binary_search(lost, index)) {
                if (change.kind == ChangeKind::resize)
                    limit_ = std::min({limit_, change.old_size, change.size});
            } else if (change.kind == ChangeKind::resize) {
                size_ = change.size;
                for (Overlay* bytes : {&disk_, &unwritten_, &dropped_})
                    bytes->take(size_, file_end);
                attributes_.modified = change.time;
            } else {
                attributes_ = history_.record.catalogue.attributes[change.other];
            }
        }
        if (std::ranges::any_of(losses_, &DataLoss::keeps_size)) {
            const std::uint64_t grown = std::min(history_.size_at(node_, state_.moment), limit_);
            const bool is_free = history_.model == DiskModel::posix;
            size_ = std::max(size_, is_free ? grown : std::min(grown, page_end(size_)));
        }
        return {node_, {size_, disk_.extents()}, std::move(attributes_)};
    }

private:
    void store(const Extent& extent) {
        if (extent.length == 0) return;
        if (!dropped_.empty()) {
            for (const Extent& it :
                 dropped_.take(page_start(extent.offset), page_end(extent.end())))
                disk_.put(it);
        }
        disk_.put(extent);
        if (!unwritten_.empty()) unwritten_.take(extent.offset, extent.end());
        size_ = std::max(size_, extent.end());
    }

    void write(Index index, const Change& change) {
        if (!replay_.as_seen_ && history_.is_dropped(index, state_.moment)) {
            dropped_.put(change.bytes);
            size_ = std::max(size_, change.bytes.end());
            return note_loss(index);
        }
        const bool is_pending = !history_.is_forced(index, state_.moment);
        for (Extent rest = change.bytes; rest.length > 0;) {
            const auto [is_lost, end] =
                is_pending ? fate_at(index, rest.offset) : std::pair(false, file_end);
            const Extent part = rest.clipped(0, end);
            rest = rest.clipped(end, file_end);
            if (!is_lost) {
                store(part);
                attributes_.modified = change.time;
                continue;
            }
            note_loss(index);
            if (history_.has_range_syncs(node_)) unwritten_.put(part);
        }
    }

    // Whether a pending write is lost at this offset, and an offset up to which that holds.
    std::pair<bool, std::uint64_t> fate_at(Index index, std::uint64_t offset) const {
        if (state_.loses_all_data || offset >= limit_) return {true, file_end};
        std::uint64_t end = limit_;
        for (const DataLoss& loss : losses_) {
            if (index < loss.write || offset >= loss.to) continue;
            if (offset >= loss.from) return {true, loss.to};
            end = std::min(end, loss.from);
        }
        return {false, end};
    }

    void note_loss(Index index) const {
        if (replay_.lost_ != nullptr) replay_.lost_->push_back(index);
    }

    const Replay& replay_;
    const History& history_;
    const DiskState& state_;
    Index node_;
    std::vector<DataLoss> losses_;
    Overlay disk_;
    Overlay unwritten_;  // It is lost, unless a sync of its range follows.
    Overlay dropped_;    // It is lost, unless its page is written again.
    std::uint64_t size_;
    std::uint64_t limit_ = file_end;  // No pending write lands from here on.
    Attributes attributes_;
};

Placed Replay::file(Index node) const {
    return File(*this, node).placed();
}

}  // namespace

Layout layout_of(const History& history, const DiskState& state, std::vector<Index>* lost) {
    return Replay(history, state, false, lost).layout();
}

Layout seen_layout(const History& history, Index moment) {
    return Replay(history, {.moment = moment}, true, nullptr).layout();
}

Contents seen_contents(const History& history, Index node, Index moment) {
    return Replay(history, {.moment = moment}, true, nullptr).file(node).contents;
}

std::string hash_of(const Layout& layout) {
    std::string bytes;
    const auto add = [&](const auto&... values) {
        (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
    };
    for (const auto& [path, placed] : layout) {
        const Attributes& attributes = placed.attributes;
        bytes.append(path).push_back('\0');
        add(placed.node, placed.contents.size, placed.contents.extents.size(), attributes.mode,
            attributes.user, attributes.group);
        for (const Extent& extent : placed.contents.extents) add(extent);
        for (const auto& [name, value] : attributes.extended) bytes.append(name).append(value);
    }
    return sys::hash_text(bytes);
}

}  // namespace faultrun::power
