#include "power/states/state_plan.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include "power/states/layout.hpp"
#include "power/states/variants.hpp"

namespace faultrun::power {

namespace {

// A pending change and a moment. With no change, it stands for the moment's plainest states.
using Cut = std::pair<Index, Index>;
// Cuts whose change and whose next call come from the same lines of code.
using Group = std::vector<Cut>;

// Just before a sync returns, after a change of names, after output, and at the end. A change that
// no cut loses tells of progress as output does.
std::vector<Index> telling_moments(const History& history) {
    const Record& record = history.record;
    const Index first = record.catalogue.changes_before_ready;
    std::vector<Index> moments;
    const auto is_safe = [&](Index change) { return history.last_pending(change) == change; };
    for (Index moment = first; moment < record.size(); ++moment) {
        if (moment == first || record[moment].is_sync() || record[moment - 1].is_metadata() ||
            record.printed_at(moment) > record.printed_at(moment - 1) ||
            (is_safe(moment - 1) && !record[moment - 1].is_sync() && !is_safe(moment)))
            moments.push_back(moment);
    }
    moments.push_back(record.size());
    return moments;
}

// Each change is cut at a few moments only, so that the number of states grows no faster than that
// of the calls: soon after it, once its file has got another name, and as late as can be.
std::vector<Group> groups_of(const History& history, const std::vector<Index>& moments) {
    const Record& record = history.record;
    using Place = std::tuple<ChangeKind, Index, int>;
    const auto place_of = [&](Index change) -> Place {
        if (change >= record.size()) return {ChangeKind::sync, none, -1};
        const Change& it = record[change];
        return {it.kind, it.site, it.node != none ? record.node(it.node).label : 0};
    };
    std::vector<Group> groups;
    std::map<std::pair<Place, Place>, std::size_t> numbers;
    const auto add = [&](Index change, Index moment) {
        const auto [found, is_new] =
            numbers.try_emplace({place_of(change), place_of(moment)}, groups.size());
        (is_new ? groups.emplace_back() : groups[found->second]).emplace_back(change, moment);
    };
    for (auto moment = moments.rbegin(); moment != moments.rend(); ++moment) add(none, *moment);

    std::unordered_map<Index, Index> next_naming;
    for (Index change = record.size(); change-- > 0;) {
        const auto first = std::ranges::upper_bound(moments, change);
        const auto end = std::ranges::upper_bound(moments, history.last_pending(change));
        std::set<Index, std::greater<>> chosen;
        const auto choose = [&](auto moment) {
            if (moment < end) chosen.insert(*moment);
        };
        if (first < end) {
            for (const auto moment : {first, first + 1, end - 1}) choose(moment);
            const auto naming = next_naming.find(record[change].node);
            if (naming != next_naming.end())
                choose(std::ranges::upper_bound(moments, naming->second));
        }
        for (const Index moment : chosen) add(change, moment);
        if (record[change].changes_names()) next_naming[record[change].node] = change;
    }
    return groups;
}

// Both ends first, and then the middles of ever smaller parts.
void spread(Group& group) {
    Group order{group.front()};
    if (group.size() > 1) order.push_back(group.back());
    for (std::size_t step = std::bit_ceil(group.size()); step > 1; step /= 2) {
        for (std::size_t at = step / 2; at + 1 < group.size(); at += step)
            order.push_back(group[at]);
    }
    group = std::move(order);
}

class Chooser {
public:
    Chooser(const History& history, std::uint64_t limit) : history_(history), limit_(limit) {}

    void offer(const DiskState& state) {
        // To tell whether a state is new takes time for each change of the run.
        constexpr std::uint64_t changes_to_spend = 20'000'000;
        const Record& record = history_.record;
        const bool is_tired =
            duplicates_ > std::max(limit_, changes_to_spend / (record.size() + 1));
        if (plan.states.size() >= limit_ || is_tired) {
            ++plan.left_out;
        } else if (seen_
                       .emplace(hash_of(layout_of(history_, state)),
                                record.printed_at(state.moment), state.moment == record.size())
                       .second) {
            plan.states.push_back(state);
        } else {
            ++duplicates_;
        }
    }

    StatePlan plan;

private:
    const History& history_;
    std::uint64_t limit_;
    std::uint64_t duplicates_ = 0;
    std::set<std::tuple<std::string, std::uint64_t, bool>> seen_;
};

}  // namespace

StatePlan plan_states(const History& history, bool every_moment, std::uint64_t limit) {
    const Index end = history.record.size();
    std::vector<Group> groups =
        groups_of(history, every_moment ? telling_moments(history) : std::vector{end});
    std::ranges::for_each(groups, spread);

    // Every group gets a turn before any gets its second.
    Chooser chooser(history, limit);
    for (std::size_t turn = 0; !groups.empty(); ++turn) {
        std::vector<Variant> variants;
        for (const Group& group : groups) {
            const auto [change, moment] = group[turn];
            add_variants(history, change, moment, variants);
        }
        std::ranges::stable_sort(variants, {}, &Variant::rank);
        for (const Variant& variant : variants) chooser.offer(variant.state);
        std::erase_if(groups, [&](const Group& group) { return group.size() == turn + 1; });
    }
    if (!every_moment) {
        for (const DiskState& state : combinations(history, end, limit)) chooser.offer(state);
    }
    return std::move(chooser.plan);
}

}  // namespace faultrun::power
