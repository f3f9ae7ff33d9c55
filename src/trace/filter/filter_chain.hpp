// The filters that the tracer has added to a running process. Its children inherit them.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <vector>

#include "trace/filter/watch.hpp"

namespace faultrun::trace {

class Remote;

/// Filters cannot be removed, each one slows every call, and the kernel limits their total length.
class FilterChain {
public:
    FilterChain() = default;
    /// For a process that has only the first filter, which stops at `first`.
    explicit FilterChain(const std::vector<Watch>& first);

    int added() const { return added_; }
    bool is_full() const;
    bool has(const std::vector<Watch>& watches) const;
    /// Those of `watches` at which the process does not stop yet.
    std::vector<Watch> lacking(std::vector<Watch> watches) const;
    /// Loads a filter into all threads of the process. Returns 0 or an errno.
    int add(Remote& remote, const std::vector<Watch>& watches);
    /// For a process that may lack some of the added filters.
    void forget_added() { watches_ = first_; }

private:
    bool has(const Watch& watch) const;

    std::shared_ptr<const std::set<Watch>> first_ = std::make_shared<std::set<Watch>>();
    std::shared_ptr<const std::set<Watch>> watches_ = first_;
    int added_ = 0;
    std::size_t length_ = 0;
};

/// Whether the filters that faultrun itself has inherited leave room for a full chain.
bool has_room_for_chain();

}  // namespace faultrun::trace
