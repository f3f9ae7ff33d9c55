#include "explore/sites/site_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <tuple>

#include "explore/sites/housekeeping.hpp"
#include "model/launch.hpp"
#include "run/observers/frame_names.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

using Sites = std::vector<const CallSite*>;

constexpr std::size_t frames_considered = 40;

auto identity(const CallSite& site) {
    return std::tuple(site.code, site.family, site.process, site.main_thread, site.kind,
                      site.stream, site.idle);
}

int target_likeness(const std::string& a, const std::string& b) {
    return a == b ? 2 : sys::base_name(a) == sys::base_name(b) ? 1 : 0;
}

bool has_path(const CallSite& site) {
    return site.kind != CallSite::Kind::socket && !site.target.empty();
}

// `rivals` are the other sites that the selector matches so far. Returns whether any was removed.
template <class Test>
bool keep_matching(Sites& rivals, Test matches) {
    return std::erase_if(rivals, [&](const CallSite* other) { return !matches(*other); }) > 0;
}

void select_target(Selector& selector, const CallSite& site, bool may_name_address, Sites& rivals) {
    using Kind = CallSite::Kind;
    if (site.stream >= 0) {
        selector.streams = {static_cast<Stream>(site.stream)};
        keep_matching(rivals, [&](const CallSite& it) { return it.stream == site.stream; });
    } else if (has_path(site)) {
        if (selector.path.empty()) selector.path = site.target;
    } else if (may_name_address && !site.local.empty()) {
        selector.local = site.local;
        keep_matching(rivals, [&](const CallSite& it) { return it.local == site.local; });
    } else if (may_name_address && site.kind == Kind::socket && !site.target.empty()) {
        selector.address = site.target;
        keep_matching(rivals, [&](const CallSite& it) {
            return it.kind == site.kind &&
                   sys::glob_matches(site.target, it.local.empty() ? it.target : "*:*");
        });
    } else if (site.kind == Kind::socket || site.kind == Kind::pipe) {
        selector.kind = site.kind == Kind::pipe ? model::Kind::pipe : model::Kind::socket;
        keep_matching(rivals,
                      [&](const CallSite& it) { return it.kind == site.kind && it.stream < 1; });
    } else if (site.kind != Kind::none) {
        // A selector without a target leaves out only faultrun's own pipes.
        keep_matching(rivals,
                      [](const CallSite& it) { return it.kind != Kind::pipe || it.stream < 1; });
    }
    if (!selector.path.empty())
        keep_matching(rivals, [&](const CallSite& it) { return covers(selector.path, it); });
}

// The name that leaves the fewest calls of others. Among equals, the one that best outlasts changes
// to the program: a function, then a line, then an address.
std::string best_frame(const CallSite& site, const Sites& rivals, bool by_address) {
    std::string best;
    std::tuple<std::uint64_t, int> least{0, -1};
    for (const CallSite* rival : rivals) std::get<0>(least) += rival->count;
    const auto frames = thread_frames(site.stack);
    for (std::size_t i = 0; i < std::min(frames.size(), frames_considered); ++i) {
        const model::Frame& frame = frames[i];
        // A native runtime's insides differ from machine to machine.
        if (frame.runtime && frame.is_native()) continue;
        const std::array names{frame.function, run::line_name(frame),
                               by_address ? run::offset_name(frame) : ""};
        for (int form = 0; form < std::ssize(names); ++form) {
            const std::string& name = names.at(form);
            if (name.empty() || sys::has_wildcard(name)) continue;
            std::tuple<std::uint64_t, int> cost{0, form + (frame.runtime ? 3 : 0)};
            for (const CallSite* rival : rivals) {
                if (passes_through(*rival, name)) std::get<0>(cost) += rival->count;
                if (cost >= least) break;
            }
            if (cost >= least) continue;
            least = cost;
            best = name;
        }
    }
    return best;
}

std::string common_name(std::string_view a, std::string_view b) {
    if (a == b) return std::string(a);
    const auto in_word = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
    };
    std::size_t head = std::ranges::mismatch(a, b).in1 - a.begin();
    std::size_t tail = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
    tail = std::min(tail, std::min(a.size(), b.size()) - head);
    // Random parts may begin or end alike by chance.
    while (head > 0 && in_word(a[head - 1])) --head;
    while (tail > 0 && in_word(a[a.size() - tail])) --tail;
    std::string glob = fmt::format("{}*{}", a.substr(0, head), a.substr(a.size() - tail));
    return sys::replaced(glob, "**", "*");
}

}  // namespace

bool covers(const std::string& glob, const CallSite& site) {
    if (!has_path(site) || glob.starts_with('/') != site.target.starts_with('/')) return false;
    return glob == "." || glob == site.target || sys::glob_covers("/" + glob, "/" + site.target) ||
           sys::glob_matches(site.target, glob);
}

bool passes_through(const CallSite& site, const std::string& name) {
    return std::ranges::any_of(thread_frames(site.stack), [&](const model::Frame& frame) {
        return run::frame_matches(name, frame);
    });
}

std::string_view occurrence_name(Occurrence occurrence) {
    constexpr std::array<std::string_view, 3> names{"first", "middle", "last"};
    return names.at(static_cast<std::size_t>(occurrence));
}

std::string common_glob(const std::string& a, const std::string& b) {
    const auto left = sys::split(a, '/');
    const auto right = sys::split(b, '/');
    std::string glob = a.starts_with('/') ? "/" : "";
    for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i)
        glob += (i > 0 ? "/" : "") + common_name(left[i], right[i]);
    return glob;
}

// Takes the lower count of each site, and puts `*` for what differs in its names.
void SiteMap::compare_with(const CallSites& again) {
    std::multimap<decltype(identity(CallSite{})), const CallSite*> others;
    for (const CallSite& site : again.sites) others.emplace(identity(site), &site);
    std::vector<CallSite>& own = call_sites_.sites;
    std::vector<const CallSite*> twins(own.size());
    // Sites whose targets agree are paired first, then those whose files have the same name.
    for (const int likeness : {2, 1, 0}) {
        for (std::size_t i = 0; i < own.size(); ++i) {
            const auto [begin, end] = others.equal_range(identity(own[i]));
            const auto twin = std::find_if(begin, end, [&](const auto& it) {
                return target_likeness(own[i].target, it.second->target) >= likeness;
            });
            if (twins[i] != nullptr || twin == end) continue;
            twins[i] = twin->second;
            others.erase(twin);
        }
    }
    std::map<std::string, std::string> temporary_folders;
    for (std::size_t i = 0; i < own.size(); ++i) {
        counts_[i] = twins[i] == nullptr ? 0 : std::min(own[i].count, twins[i]->count);
        if (twins[i] == nullptr) continue;
        CallSite& site = own[i];
        const CallSite& other = *twins[i];
        if (other.mount != site.mount) {
            const std::string glob = common_glob(site.mount, other.mount);
            if (target_likeness(site.target, other.target) > 0)
                temporary_folders[site.mount] = glob;
            site.mount = glob;
        }
        if (other.target != site.target) site.target = common_glob(site.target, other.target);
        // A port that the kernel chose is another in each run.
        if (other.local != site.local) site.local = "*:*";
    }
    for (CallSite& site : own) {
        const auto folder = temporary_folders.find(site.mount);
        if (folder == temporary_folders.end() || !site.target.starts_with(site.mount + '/'))
            continue;
        site.target.replace(0, site.mount.size(), folder->second);
        site.mount = folder->second;
    }
}

SiteMap::SiteMap(model::CallSites call_sites, const model::CallSites& again)
    : call_sites_(std::move(call_sites)) {
    for (const CallSite& site : sites()) {
        has_children_ = has_children_ || site.process != root_process;
        // `env` or `timeout` may come before the script's shell.
        is_script_ = is_script_ || (!has_real_program_ && is_shell(site.program));
        has_real_program_ = has_real_program_ || !is_shell_tool(site.program);
        counts_.push_back(site.count);
    }
    if (!again.sites.empty()) compare_with(again);
    call_sites_.sites.push_back({.process = root_process, .count = 1});
    counts_.push_back(1);
    const bool has_pytest = std::ranges::any_of(sites(), is_in_pytest);
    for (CallSite& site : call_sites_.sites) {
        // An event on the whole run directory would hit pytest's cache, and its tests' sources.
        if (has_pytest && site.mount == ".")
            site.mount = site.target.substr(0, site.target.find('/'));
        // An address takes `*` for a whole host or a whole port only.
        if (site.kind == CallSite::Kind::socket && !site.target.starts_with("unix:") &&
            site.target.find('*') != std::string::npos) {
            site.target = "*:*";
        }
    }
}

std::vector<Occurrence> SiteMap::occurrences(std::size_t site) const {
    if (counts_[site] < 2) return {Occurrence::first};
    if (counts_[site] == 2) return {Occurrence::first, Occurrence::last};
    return {Occurrence::first, Occurrence::middle, Occurrence::last};
}

void SiteMap::aim(Fault& fault, std::size_t index, Occurrence occurrence) const {
    const CallSite& site = sites()[index];
    if (site.family == sys::Family::none) return;
    Selector& selector = fault.selector;
    selector.families = {site.family};
    selector.default_calls = false;
    Sites rivals;
    for (const CallSite& other : sites()) {
        if (&other != &site && other.family == site.family) rivals.push_back(&other);
    }
    // With an address, silence would cover later connections too, and a program may rightly wait
    // for ever for a peer that stays away.
    select_target(selector, site, !std::holds_alternative<PeerSilent>(fault.effect), rivals);
    // The order of calls must not decide which process gets a signal.
    if (has_children_) {
        selector.process = site.process;
        keep_matching(rivals, [&](const CallSite& it) { return it.process == site.process; });
    }
    if (keep_matching(rivals, [&](const CallSite& it) { return it.program == site.program; }))
        selector.program = sys::glob_escape(site.program);
    if (keep_matching(rivals,
                      [&](const CallSite& it) { return it.main_thread == site.main_thread; }))
        selector.thread = site.main_thread ? "main" : "other";
    // Where calls come in a fixed order, a count outlasts a rebuild and an address does not.
    const bool in_order = site.process == "1" && site.main_thread &&
                          (site.kind == CallSite::Kind::file || site.stream >= 0);
    selector.stack = best_frame(site, rivals, !in_order);
    if (!selector.stack.empty())
        keep_matching(rivals,
                      [&](const CallSite& it) { return passes_through(it, selector.stack); });

    std::vector<bool> matches(sites().size());
    matches[index] = true;
    for (const CallSite* rival : rivals) matches[rival - sites().data()] = true;
    const std::uint64_t count = std::max<std::uint64_t>(counts_[index], 1);
    std::uint64_t left = occurrence == Occurrence::first    ? 1
                         : occurrence == Occurrence::middle ? (count + 1) / 2
                                                            : count;
    std::uint64_t nth = 0;
    for (const std::uint32_t call : call_sites_.calls) {
        nth += matches[call] ? 1 : 0;
        if (call == index && --left == 0) break;
    }
    if (nth > 1) fault.timing.nth = nth;
}

}  // namespace faultrun::explore
