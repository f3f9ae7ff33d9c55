#include "power/states/older_data.hpp"

#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>

#include "power/record/real_files.hpp"

namespace faultrun::power {

namespace {

bool is_disposable(const std::string& path) {
    static const re2::RE2 words(
        R"((?i)cache|~$|(?:^|[^a-z])(?:locks?|lockfile|lck|pid|logs?|tmp|temp|sw[op]|pyc|journal|wal|shm))"
        R"((?:[^a-z]|$))",
        re2::RE2::Latin1);
    return re2::RE2::PartialMatch(path, words);
}

bool is_journal(const std::string& path) {
    static const re2::RE2 words(R"((?i)journal|(?:^|[^a-z])(?:wal|redo|undo|x?log))",
                                re2::RE2::Latin1);
    return re2::RE2::PartialMatch(path, words);
}

bool shrinks(const Change& change) {
    return change.kind == ChangeKind::resize && change.size < change.old_size;
}

bool overwrites(const Change& change) {
    return change.kind == ChangeKind::write && change.bytes.offset < change.old_size;
}

std::map<Index, std::string> paths_by_node(const Layout& layout) {
    std::map<Index, std::string> paths;
    for (const auto& [path, placed] : layout) paths.emplace(placed.node, path);
    return paths;
}

}  // namespace

OlderData::OlderData(const History& history)
    : history_(history),
      record_(history.record),
      last_(seen_layout(history, record_.size())),
      last_paths_(paths_by_node(last_)) {
    for (Index index = 0; index < record_.size(); ++index) {
        const Change& change = record_[index];
        const bool is_named = change.changes_names() && change.kind != ChangeKind::create;
        if (is_named || (shrinks(change) && change.size == 0)) versions_[change.node][index];
        if (is_named && change.to != none && change.other != none) versions_[change.other][index];
    }
    const bool has_journal = std::ranges::any_of(record_.catalogue.paths, is_journal);
    for (const auto& [path, folder] : seen_layout(history, 0)) {
        for (const Index entry : history.varying_entries(folder.node))
            add(child_of(path, record_.catalogue.entries[entry].name), entry, has_journal);
    }
}

// What the program never read is an output, which it can make again.
void OlderData::add(const std::string& path, Index entry, bool has_journal) {
    OlderFile file{path, entry, record_.catalogue.entries[entry].first};
    if (file.node == none || is_disposable(path)) return;
    const Node& node = record_.node(file.node);
    if (!S_ISREG(node.attributes.mode) || !node.on_disk || !node.was_read ||
        node.contents.size == 0)
        return;
    Index removal = none;
    bool is_replaced = false;
    for (const Index index : history_.name_changes()) {
        const Change& change = record_[index];
        if (change.from != entry && change.to != entry) continue;
        is_replaced = true;
        file.is_removed = change.from == entry && !change.swaps;
        if (file.is_removed) removal = index;
    }
    const auto any_change = [&](const auto& test) {
        return std::ranges::any_of(history_.changes_of(file.node),
                                   [&](Index index) { return test(record_[index]); });
    };
    const bool is_emptied =
        any_change([](const Change& it) { return shrinks(it) && it.size == 0; });
    if (!is_replaced && !is_emptied && (has_journal || !any_change(overwrites))) return;
    if (file.is_removed && !last_paths_.contains(file.node)) {
        find_copy(file, removal);
        if (file.copy == none) return;
    }
    files_.push_back(std::move(file));
}

void OlderData::find_copy(OlderFile& file, Index removal) const {
    for (Index index = removal; index-- > 0;) {
        const Change& change = record_[index];
        const auto path = last_paths_.find(change.node);
        if (change.kind != ChangeKind::write || path == last_paths_.end() ||
            is_disposable(path->second))
            continue;
        file.copy = change.node;
        file.copied = change.size;
        return;
    }
}

// Later bytes lie later in the data file, so the last of them tells which write it was.
bool OlderData::is_as_after_a_write(const Placed& placed) const {
    if (placed.contents.extents.empty()) return false;
    const Extent newest = std::ranges::max(placed.contents.extents, {}, &Extent::source);
    for (const Index index : history_.changes_of(placed.node)) {
        const Change& change = record_[index];
        if (change.kind == ChangeKind::write && change.bytes.source != Extent::zeros &&
            change.bytes.source + change.bytes.length == newest.source + newest.length)
            return seen_contents(history_, placed.node, index + 1) == placed.contents;
    }
    return false;
}

bool OlderData::is_complete(const Placed& placed) {
    auto& versions = versions_[placed.node];
    versions[record_.size()];
    if (!record_.node(placed.node).is_new) versions[0];
    for (auto& [moment, contents] : versions) {
        if (history_.size_at(placed.node, moment) != placed.contents.size) continue;
        if (!contents) contents = seen_contents(history_, placed.node, moment);
        if (record_.data().are_equal(*contents, placed.contents)) return true;
    }
    return false;
}

bool OlderData::is_destroyed(const OlderFile& file, const Layout& layout,
                             const std::map<Index, std::string>& paths) {
    const auto placed_as = [&](Index node) {
        return paths.contains(node) ? &layout.at(paths.at(node)) : nullptr;
    };
    // Where a program writes over a file, there is no telling which of its writes end a version.
    const auto is_whole = [&](const Placed& placed) {
        const auto& changes = history_.changes_of(placed.node);
        const bool is_in_place =
            !record_.node(placed.node).is_new && std::ranges::none_of(changes, [&](Index it) {
                return shrinks(record_[it]) && record_[it].size == 0;
            });
        return !S_ISREG(placed.attributes.mode) || is_complete(placed) ||
               (is_in_place && is_as_after_a_write(placed)) ||
               record_.data().are_equal(placed.contents, record_.node(file.node).contents);
    };
    const Entry& entry = record_.catalogue.entries[file.entry];
    const auto named = paths.contains(entry.folder)
                           ? layout.find(child_of(paths.at(entry.folder), entry.name))
                           : layout.end();
    const auto is_backup = [&](const Layout::value_type& it) {
        const Placed& other = it.second;
        return (other.node == file.node || record_.node(other.node).is_new) &&
               record_.data().are_equal(other.contents, record_.node(file.node).contents);
    };
    if (named != layout.end())
        return !is_whole(named->second) && std::ranges::none_of(layout, is_backup);
    if (const Placed* moved = placed_as(file.node)) return !is_whole(*moved);
    if (file.copy == none) {
        return std::ranges::none_of(history_.name_changes(), [&](Index index) {
            const Placed* successor =
                record_[index].to == file.entry ? placed_as(record_[index].node) : nullptr;
            return successor != nullptr && is_whole(*successor);
        });
    }
    const Placed* copy = placed_as(file.copy);
    return copy == nullptr || copy->contents.size < file.copied ||
           !(is_complete(*copy) || is_as_after_a_write(*copy));
}

std::optional<DestroyedFile> OlderData::destroyed_in(const Layout& layout) {
    const std::map<Index, std::string> paths = paths_by_node(layout);
    for (const OlderFile& file : files_) {
        if (is_destroyed(file, layout, paths))
            return DestroyedFile{file.path, file.copy != none ? last_paths_.at(file.copy) : ""};
    }
    return std::nullopt;
}

bool OlderData::is_made_again(const std::string& directory, const DestroyedFile& file) const {
    const std::string& path = file.copy.empty() ? file.path : file.copy;
    const sys::Fd made = open_own(directory + '/' + path, O_RDONLY);
    return made && last_.contains(path) &&
           S_ISREG(status_of(directory + '/' + path).value().st_mode) &&
           record_.data().is_in(made.get(), last_.at(path).contents);
}

void OlderData::exempt(const DestroyedFile& file) {
    std::erase_if(files_, [&](const OlderFile& it) { return it.path == file.path; });
}

}  // namespace faultrun::power
