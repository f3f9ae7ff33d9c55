// The order in which explore tries faults, on made-up call sites.
#include <algorithm>
#include <set>

#include "explore/sweep/candidate_faults.hpp"
#include "scenario/write.hpp"
#include "support/catch.hpp"

namespace faultrun::explore {
namespace {

using Names = std::vector<std::string>;

CallSite file_write(const std::string& path, std::uint64_t count = 1) {
    return {.family = sys::Family::write,
            .process = "1",
            .kind = CallSite::Kind::file,
            .target = path,
            .changes = true,
            .count = count};
}

SiteMap map_of(const std::vector<CallSite>& sites) {
    CallSites all{sites};
    for (std::uint32_t i = 0; i < sites.size(); ++i)
        all.calls.insert(all.calls.end(), sites[i].count, i);
    return {all, {}};
}

Names planned(const std::vector<CallSite>& sites, std::optional<std::uint64_t> seed = {}) {
    const SiteMap map = map_of(sites);
    Names faults;
    for (const auto& trial : plan_trials(map, sites_worth_trying(map, {}, true), {}, seed))
        faults.push_back(scenario::fault_text(trial.fault(map)));
    return faults;
}

TEST_CASE("ranking: a full disk comes before EIO, and the last write before the others") {
    CHECK(planned({file_write("a", 5)}) ==
          Names{"disk-full call=write path=a nth=5", "disk-full call=write path=a nth=3",
                "disk-full call=write path=a", "EIO call=write path=a nth=5",
                "EIO call=write path=a nth=3", "EIO call=write path=a"});
}

TEST_CASE("ranking: a busy place and a background thread come first") {
    CHECK(planned({file_write("rare"), file_write("busy", 9)}).front() ==
          "disk-full call=write path=busy nth=9");
    CallSite background = file_write("b");
    background.main_thread = false;
    CHECK(planned({file_write("a"), background}).front() == "disk-full call=write path=b");
}

TEST_CASE("ranking: many places for one kind of fault do not starve another kind") {
    std::vector<CallSite> sites(20);
    std::ranges::generate(sites, [i = 0]() mutable { return file_write(std::to_string(i++)); });
    CHECK(planned(sites).at(2) == "EIO call=write path=0");
}

TEST_CASE("ranking: a signal comes early only where it has a handler, and idle calls get none") {
    CallSite wait{.family = sys::Family::wait, .process = "1", .count = 1};
    const std::string term = "cancel signal=SIGTERM call=wait";
    CHECK(planned({wait, file_write("a")}).at(2) == term);
    wait.handled = 1U << (SIGTERM - 1);
    CHECK(planned({wait, file_write("a")}).front() == term);
    wait.idle = true;
    CHECK(planned({wait}).empty());
}

TEST_CASE("ranking: a seed shuffles near equals, in the same way each time") {
    const std::vector sites{file_write("a", 3), file_write("b", 3), file_write("c", 3)};
    const Names plain = planned(sites);
    std::set<Names> orders;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
        const Names order = planned(sites, seed);
        CHECK(order == planned(sites, seed));
        CHECK(std::ranges::is_permutation(order, plain));
        CHECK(order.front() == plain.front());
        orders.insert(order);
    }
    CHECK(orders.size() > 1);
}

}  // namespace
}  // namespace faultrun::explore
