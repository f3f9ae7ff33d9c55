#include "power/states/variants.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace faultrun::power {

namespace {

using Rank = Variant::Rank;

// The kernel may write the last page of a file before the others.
DataLoss all_but_last_page(Index write, std::uint64_t size) {
    return {write, 0, page_start(size > 0 ? size - 1 : 0)};
}

void add_for_write(const History& history, Index write, Index moment, std::vector<Variant>& list) {
    const Change& change = history.record[write];
    const auto add = [&](Rank rank, const DataLoss& loss) {
        if (loss.from < loss.to) list.push_back({rank, {.moment = moment, .losses = {loss}}});
    };
    const std::uint64_t first = page_start(change.bytes.offset);
    const std::uint64_t end = page_end(change.bytes.end());
    const std::uint64_t middle = page_start((first + end) / 2);
    const std::uint64_t size = history.size_at(change.node, moment);
    const DataLoss before_last = all_but_last_page(write, size);

    add(Rank::call_lost, {write});
    // A later truncation may have changed the pages before this write.
    if (first > 0 && size < change.size) add(Rank::write_cut, {write, first});
    if (end < size) add(Rank::hole, {write, first, end});
    if (end - first > page_size) {
        for (const std::uint64_t at : std::set{first + page_size, middle, end - page_size})
            add(Rank::write_cut, {write, at});
        for (const std::uint64_t at : std::set{first, middle})
            add(Rank::hole, {write, at, at + page_size});
    }
    if (before_last.to > first + page_size) add(Rank::hole, before_last);
    const bool may_grow = history.model == DiskModel::posix || change.old_size % page_size != 0;
    if (change.size > change.old_size && may_grow) add(Rank::hole, {write, 0, file_end, true});

    // A new block joins its file only once it is written whole, so only older bytes can tear.
    const std::uint64_t older_end =
        std::min({change.bytes.end(), change.old_size, first + page_size});
    const std::uint64_t tear =
        ((change.bytes.offset + older_end) / 2 + sector_size - 1) / sector_size * sector_size;
    const std::uint64_t at = tear < older_end ? tear : tear - sector_size;
    if (tear > 0 && at > change.bytes.offset && at < older_end) {
        add(Rank::tear, {write, at, first + page_size});
        add(Rank::tear, {write, first, at});
    }
}

}  // namespace

void add_variants(const History& history, Index change, Index moment, std::vector<Variant>& list) {
    if (change == none) {
        list.push_back({Rank::only_forced, {moment, 0, none, true}});
        list.push_back({Rank::everything, {moment}});
        list.push_back({Rank::names_only, {moment, none, none, true}});
    } else if (history.record[change].is_metadata()) {
        for (const bool loses_data : {false, true}) {
            list.push_back({Rank::call_lost, {moment, change, none, loses_data}});
            if (history.model == DiskModel::posix)
                list.push_back({Rank::call_lost, {moment, none, change, loses_data}});
        }
    } else {
        add_for_write(history, change, moment, list);
    }
}

std::vector<DiskState> combinations(const History& history, Index moment, std::uint64_t limit) {
    const Record& record = history.record;
    std::vector<DiskState> states{{moment}};
    std::map<Index, std::vector<std::vector<DataLoss>>> ways;
    std::map<Index, Index> first_pending;
    for (Index change = 0; change < moment; ++change) {
        if (history.is_forced(change, moment)) continue;
        std::vector<Variant> variants;
        add_variants(history, change, moment, variants);
        const Change& it = record[change];
        for (const Variant& variant : variants) {
            if (!it.is_metadata()) {
                ways[it.node].push_back(variant.state.losses);
            } else if (!variant.state.loses_all_data) {
                states.push_back(variant.state);
            }
        }
        if (it.is_metadata()) continue;
        const Index first = first_pending.try_emplace(it.node, change).first->second;
        if (first != change && it.old_size > page_size)
            ways[it.node].push_back({{change}, all_but_last_page(first, it.old_size)});
        if (ways[it.node].size() > limit) return {};
    }
    for (const auto& [node, choices] : ways) {
        const std::size_t before = states.size();
        if (before * (choices.size() + 1) > limit) return {};
        for (const std::vector<DataLoss>& losses : choices) {
            for (std::size_t i = 0; i < before; ++i) {
                DiskState state = states[i];
                state.losses.insert(state.losses.end(), losses.begin(), losses.end());
                states.push_back(std::move(state));
            }
        }
    }
    return ways.empty() ? std::vector<DiskState>{} : states;
}

}  // namespace faultrun::power
