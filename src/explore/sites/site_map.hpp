// The places of a program, and the selectors that lead to each.
#pragma once

#include <string>
#include <vector>

#include "model/call_sites.hpp"
#include "model/scenario.hpp"
#include "model/thread_id.hpp"

namespace faultrun::explore {

enum class Occurrence : std::uint8_t { first, middle, last };
std::string_view occurrence_name(Occurrence occurrence);

class SiteMap {
public:
    /// `again` comes from a second run, and shows which sites are steady. It may be empty.
    SiteMap(model::CallSites call_sites, const model::CallSites& again);

    /// The last has the family `none`, and stands for the whole run. It takes the faults that are
    /// aimed at no call.
    const std::vector<model::CallSite>& sites() const { return call_sites_.sites; }
    bool overflowed() const { return call_sites_.overflowed; }
    std::uint64_t own_signals() const { return call_sites_.own_signals; }
    bool has_children() const { return has_children_; }
    /// Whether anything runs but shells and their small tools.
    bool has_real_program() const { return has_real_program_; }
    /// Whether a shell comes before the first real program.
    bool is_script() const { return is_script_; }
    /// Whether the other run came by the site too.
    bool is_steady(std::size_t site) const { return counts_[site] > 0; }
    /// The occurrences of the site that are different calls.
    std::vector<Occurrence> occurrences(std::size_t site) const;

    /// Gives `fault` the fewest selectors, and the `nth`, that choose this call. A path that it
    /// already has is used instead of the site's own, and must cover that.
    void aim(Fault& fault, std::size_t index, Occurrence occurrence) const;

private:
    void compare_with(const model::CallSites& again);

    model::CallSites call_sites_;
    std::vector<std::uint64_t> counts_;  ///< For each site, the lower count of the two runs.
    bool has_children_ = false;
    bool has_real_program_ = false;
    bool is_script_ = false;
};

/// Whether a selector's `path` may match the site's files.
bool covers(const std::string& glob, const model::CallSite& site);
/// The same for its `stack`.
bool passes_through(const model::CallSite& site, const std::string& name);

/// A glob for two names that differ in a random part, as temporary files' do.
std::string common_glob(const std::string& a, const std::string& b);

}  // namespace faultrun::explore
