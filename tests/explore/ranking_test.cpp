// The order in which explore tries faults, on made-up call sites.
#include <algorithm>
#include <set>

#include "explore/sweep/plan.hpp"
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
    for (const auto& trial :
         plan_trials(map, sites_worth_trying(map, {}, true), {}, {.seed = seed}))
        faults.push_back(scenario::fault_text(trial.fault(map)));
    return faults;
}

std::size_t position(const Names& faults, const std::string& fault) {
    REQUIRE(std::ranges::count(faults, fault) == 1);
    return std::ranges::find(faults, fault) - faults.begin();
}

CallSite at_line(CallSite site, int line) {
    site.stack.frames = {{.function = "save", .file = "app.c", .line = line}};
    return site;
}

TEST_CASE("ranking: each kind of fault gets a turn before any gets a second, at the last write") {
    const Names faults = planned({file_write("a", 5)});
    CHECK(Names(faults.begin(), faults.begin() + 4) ==
          Names{"disk-full call=write path=a nth=5", "EIO call=write path=a nth=5",
                "stale-handle call=write path=a nth=3", "disk-full call=write path=a nth=3"});
}

TEST_CASE("ranking: each line of the user's code comes before a second place on any line") {
    const Names faults = planned({at_line(file_write("a", 9), 1), at_line(file_write("b", 9), 1),
                                  at_line(file_write("c"), 2), file_write("library", 9)});
    CHECK(faults.at(0) == "disk-full call=write path=a nth=9");
    CHECK(faults.at(1) == "disk-full call=write path=c");
}

TEST_CASE("ranking: a file that is overwritten comes first") {
    CallSite checkpoint = file_write("checkpoint");
    checkpoint.replaces = true;
    CHECK(planned({file_write("log", 100), checkpoint}).front() ==
          "disk-full call=write path=checkpoint");
}

TEST_CASE("ranking: a busy place and a background thread come first") {
    CHECK(planned({file_write("rare"), file_write("busy", 9)}).front() ==
          "disk-full call=write path=busy nth=9");
    CallSite background = file_write("b");
    background.main_thread = false;
    CHECK(planned({file_write("a"), background}).front() == "disk-full call=write path=b");
}

TEST_CASE("ranking: every file that is written gets a trial before any gets a second of one kind") {
    std::vector<CallSite> sites(20);
    std::ranges::generate(sites, [i = 0]() mutable {
        return file_write(std::string(1, static_cast<char>('a' + i++)), 3);
    });
    const Names faults = planned(sites);
    CHECK(position(faults, "disk-full call=write path=t nth=3") <
          position(faults, "disk-full call=write path=a nth=2"));
    CHECK(position(faults, "EIO call=write path=a nth=3") <
          position(faults, "disk-full call=write path=a nth=2"));
}

TEST_CASE("ranking: a signal comes early only where it has a handler, and idle calls get none") {
    CallSite wait{.family = sys::Family::wait, .process = "1", .count = 1};
    const std::string term = "cancel signal=SIGTERM call=wait";
    CHECK(position(planned({wait, file_write("a")}), term) == 2);
    wait.handled = 1U << (SIGTERM - 1);
    CHECK(position(planned({wait, file_write("a")}), term) == 1);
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
        CHECK(order.front().starts_with("disk-full"));
        orders.insert(order);
    }
    CHECK(orders.size() > 1);
}

}  // namespace
}  // namespace faultrun::explore
