#include "power/states/damage.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "power/record/real_files.hpp"

namespace faultrun::power {

namespace {

constexpr std::size_t calls_listed = 4;
constexpr std::size_t files_listed = 6;

DamagedFile damage_at(const std::string& path, const Placed* found, const Placed* seen) {
    const Placed* either = found != nullptr ? found : seen;
    DamagedFile file{path, either != nullptr && S_ISDIR(either->attributes.mode)};
    if (found != nullptr) file.size = found->contents.size;
    if (seen != nullptr) file.expected = seen->contents.size;
    if (found == nullptr || seen == nullptr) return file;
    file.is_older_file = found->node != seen->node;
    if (file.is_older_file) return file;
    each_difference(found->contents, seen->contents, [&](const Extent& has, const Extent&) {
        (has.source == Extent::zeros ? file.zeros : file.stale) += has.length;
    });
    return file;
}

bool begins_truncation(const Record& record, Index change) {
    const Change& it = record[change];
    return it.kind == ChangeKind::write && it.bytes.source == Extent::zeros &&
           change + 1 < record.size() && record[change + 1].kind == ChangeKind::resize &&
           record[change + 1].site == it.site;
}

// A state beside what the program saw at its moment.
struct Comparison {
    Comparison(const History& history, const DiskState& state)
        : layout(layout_of(history, state, &lost)) {
        const Layout seen = seen_layout(history, state.moment);
        std::set<Index> nodes;
        std::set<std::string> paths;
        for (const Layout* side : {&seen, &std::as_const(layout)}) {
            for (const auto& entry : *side) paths.insert(entry.first);
        }
        for (const std::string& path : paths) {
            const Placed* found = layout.contains(path) ? &layout.at(path) : nullptr;
            const Placed* wanted = seen.contains(path) ? &seen.at(path) : nullptr;
            if (found != nullptr && wanted != nullptr && found->node == wanted->node &&
                found->contents == wanted->contents &&
                found->attributes.mode == wanted->attributes.mode)
                continue;
            files.push_back(damage_at(path, found, wanted));
            for (const Placed* it : {found, wanted}) nodes.insert(it != nullptr ? it->node : none);
        }
        std::erase_if(lost, [&](Index change) {
            return !nodes.contains(history.record[change].node) ||
                   begins_truncation(history.record, change);
        });
        // A file that is there and wrong says more than a name that has come back.
        std::stable_partition(files.begin(), files.end(),
                              [](const DamagedFile& it) { return it.expected.has_value(); });
    }

    std::vector<Index> lost;
    Layout layout;
    std::vector<DamagedFile> files;
};

Grain grain_of(const DiskState& state, const Comparison& comparison) {
    Grain grain = comparison.lost.empty() ? Grain::nothing : Grain::calls;
    for (const DataLoss& loss : state.losses) {
        const bool tears =
            loss.from % page_size != 0 || (loss.to != file_end && loss.to % page_size != 0);
        if (tears) return Grain::sectors;
        if (loss.from > 0 || loss.to != file_end || loss.keeps_size) grain = Grain::pages;
    }
    return grain;
}

// A later change that did reach the disk: one that gives the file a name, else one that takes a
// name away, else any.
Index telling_survivor(const History& history, const DiskState& state,
                       const Comparison& comparison) {
    const Record& record = history.record;
    const Index first = comparison.lost.front();
    std::vector<Index> missing;
    layout_of(history, state, &missing);
    std::set<Index> named;
    for (const auto& entry : comparison.layout) named.insert(entry.second.node);
    std::pair<int, Index> best{3, none};
    for (Index index = first + 1; index < state.moment; ++index) {
        const Change& change = record[index];
        if (change.is_sync() || change.is_foreign || change.kind == ChangeKind::attributes ||
            !record.node(change.node).on_disk || std::ranges::binary_search(missing, index) ||
            (change.kind != ChangeKind::remove && !named.contains(change.node)))
            continue;
        const bool is_own = change.node == record[first].node;
        const bool takes_name =
            change.kind == ChangeKind::rename ||
            (change.kind == ChangeKind::remove && !record.node(change.node).is_new);
        best = std::min(best, {change.changes_names() && is_own ? 0 : takes_name ? 1 : 2, index});
    }
    return best.second;
}

// The last truncation or overwrite of a file that is now damaged. If none is, then of any file.
Index last_overwrite(const History& history, const DiskState& state, const Comparison& comparison) {
    const Record& record = history.record;
    const Index node = comparison.lost.empty() ? none : record[comparison.lost.front()].node;
    for (Index index = state.moment; index-- > 0;) {
        const Change& change = record[index];
        if (node != none && change.node != node) continue;
        if (node != none && change.kind == ChangeKind::sync && index < comparison.lost.front())
            break;
        if (change.kind == ChangeKind::resize && change.size < change.old_size) return index;
        if (change.kind == ChangeKind::write && change.bytes.offset < change.old_size &&
            !record.node(change.node).is_new)
            return index;
    }
    return none;
}

void list_lost_calls(const Record& record, const std::vector<Index>& lost, FailedState& failed) {
    std::vector<Index> firsts;
    std::set<Index> nodes;
    for (const Index index : lost) {
        const Change& change = record[index];
        failed.lost_files += nodes.insert(change.node).second ? 1 : 0;
        const auto same = std::ranges::find_if(firsts, [&](Index first) {
            return change.kind == ChangeKind::write && record[first].site == change.site &&
                   record[first].node == change.node;
        });
        if (same != firsts.end()) {
            LostCalls& calls = failed.lost[same - firsts.begin()];
            ++calls.count;
            calls.bytes += change.bytes.length;
        } else if (firsts.size() < calls_listed) {
            firsts.push_back(index);
            failed.lost.push_back({record.call_of(index), 1, change.bytes.length});
        } else {
            ++failed.lost_left_out;
        }
    }
}

}  // namespace

FailedState describe_state(const History& history, const DiskState& state,
                           std::vector<Index>& lost) {
    const Record& record = history.record;
    Comparison comparison(history, state);
    lost = comparison.lost;
    FailedState failed{.pin = pin_of(record, state),
                       .file_count = comparison.files.size(),
                       .grain = grain_of(state, comparison)};
    if (state.moment < record.size()) failed.next = record.call_of(state.moment);
    list_lost_calls(record, lost, failed);
    if (const Index kept = lost.empty() ? none : telling_survivor(history, state, comparison);
        kept != none) {
        failed.kept = record.call_of(kept);
        failed.kept_same_file = record[kept].node == record[lost.front()].node;
    }
    if (const Index overwrite = last_overwrite(history, state, comparison); overwrite != none) {
        failed.overwrite = record.call_of(overwrite);
        // With nothing lost, the damage is that the program had got only so far.
        const Change& change = record[overwrite];
        const std::uint64_t size = history.size_at(change.node, state.moment);
        if (comparison.files.empty() && size < change.old_size)
            comparison.files.push_back({failed.overwrite->path, false, size, change.old_size});
    }
    failed.needs_posix = history.model == DiskModel::posix &&
                         hash_of(layout_of(History(record, DiskModel::journal), state)) !=
                             hash_of(comparison.layout);
    comparison.files.resize(std::min(comparison.files.size(), files_listed));
    failed.files = std::move(comparison.files);
    return failed;
}

std::vector<DiskState> narrower_states(const History& history, const DiskState& state) {
    constexpr std::size_t of_each_kind = 5;
    const Record& record = history.record;
    std::map<Index, Index> first_writes;
    std::set<Index> nodes;
    std::vector<DiskState> of_names;
    const std::vector<Index> lost = Comparison(history, state).lost;
    for (const Index index : lost) {
        nodes.insert(record[index].node);
        if (!record[index].is_metadata()) first_writes.emplace(record[index].node, index);
    }
    // The latest changes are the likeliest to be those that the checks miss.
    std::vector<DiskState> states;
    for (auto index = lost.rbegin(); index != lost.rend() && nodes.size() > 1; ++index) {
        const auto write = first_writes.extract(record[*index].node);
        if (write && states.size() < of_each_kind)
            states.push_back({.moment = state.moment, .losses = {{write.mapped()}}});
        if (record[*index].is_metadata() && of_names.size() < of_each_kind)
            of_names.push_back({.moment = state.moment, .omitted = *index});
    }
    states.insert(states.end(), of_names.begin(), of_names.end());
    return states;
}

Plainness plainness_of(const History& history, const DiskState& state) {
    const Record& record = history.record;
    const Comparison comparison(history, state);
    const bool lacks_stack =
        !comparison.lost.empty() && record.call_of(comparison.lost.front()).stack.frames.empty();
    return {grain_of(state, comparison), comparison.files.size(), lacks_stack,
            record.size() - state.moment};
}

}  // namespace faultrun::power
