#include "power/states/call_row.hpp"

#include <algorithm>
#include <set>

namespace faultrun::power {

std::vector<CutPoint> call_row(const Record& record, const std::map<Index, CutCount>& counts,
                               Index reported, const std::vector<Index>& lost) {
    constexpr std::size_t longest = 120;
    std::set<Index> shown{record.size()};
    const auto show_around = [&](Index middle, Index reach) {
        for (Index at = middle - std::min(middle, reach);
             at <= std::min(middle + reach, record.size()) && shown.size() < longest; ++at)
            shown.insert(at);
    };
    if (reported != none) show_around(reported, 20);
    if (!lost.empty()) show_around(lost.front(), 10);
    for (const auto& [moment, count] : counts) {
        if (count.failed > 0) show_around(moment, 1);
    }
    show_around(0, longest);

    std::vector<CutPoint> row;
    for (const Index at : shown) {
        const CutCount count = counts.contains(at) ? counts.at(at) : CutCount{};
        CutPoint& point =
            row.emplace_back(CutPoint{at + 1ULL, std::nullopt, count.tried, count.failed,
                                      at == reported, std::ranges::binary_search(lost, at)});
        if (at == record.size()) continue;
        Stack& stack = point.call.emplace(record.call_of(at)).stack;
        if (const Frame* frame = leading_frame(stack)) stack = {.frames = {*frame}};
    }
    return row;
}

}  // namespace faultrun::power
