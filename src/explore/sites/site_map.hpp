// The places of a program, and the selectors that lead to each.
#pragma once

#include <string>
#include <vector>

#include "model/call_sites.hpp"

namespace faultrun::explore {

enum class Occurrence : std::uint8_t { first, middle, last };
std::string_view occurrence_name(Occurrence occurrence);

class SiteMap {
public:
    /// `again` is of another run, and shows what is steady. It may be empty.
    SiteMap(model::CallSites call_sites, const model::CallSites& again);

    const std::vector<model::CallSite>& sites() const { return call_sites_.sites; }
    bool overflowed() const { return call_sites_.overflowed; }
    std::uint64_t own_signals() const { return call_sites_.own_signals; }
    bool has_children() const { return has_children_; }
    /// Whether the other run came by the site too.
    bool is_steady(std::size_t site) const { return counts_[site] > 0; }
    /// Those that are different calls.
    std::vector<Occurrence> occurrences(std::size_t site) const;

    /// The fewest selectors, with `nth`, that choose this call, as `--inject` takes them.
    /// `path` stands in for the site's own, and must cover it.
    std::string selectors(std::size_t index, Occurrence occurrence, const std::string& path) const;

private:
    model::CallSites call_sites_;
    std::vector<std::uint64_t> counts_;  ///< The lesser of the two runs'.
    bool has_children_ = false;
};

/// "write out.txt"; or, where the target says little, "wait (pool.py:81)".
std::string brief_text(const model::CallSite& site);
/// "write out.txt, at export.py:12 save, in a thread"
std::string place_text(const model::CallSite& site);

/// A glob for two names that differ in a random part, as temporary files' do.
std::string common_glob(const std::string& a, const std::string& b);

/// " key=value", quoted as `--inject` needs it.
std::string word(std::string_view key, std::string_view value);

}  // namespace faultrun::explore
