// Remembers what a busy descriptor is, since to find that out costs half as much as a stop.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "sys/fd.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::trace {

/// A use checks that the descriptor still has the same path, which covers close, dup2 and anyone's
/// rename. The owner must clear the cache when another file may have come under that path, and must
/// not use it for a process whose threads have descriptors of their own.
class TargetCache {
public:
    /// Takes any call, and knows the targets of plain reads and writes.
    std::optional<Target> find(const Call& call);
    bool has(const Call& call) const { return entries_.contains(key_of(call)); }
    void remember(const Call& call);

    /// The owner will also clear the cache before this descriptor is closed, replaced or renamed.
    /// Calls in quick succession then share one check, which is there for untraced renames.
    void trust(const Call& call);
    bool trusts(const Call& call) const;

    void clear() { entries_.clear(); }

private:
    using Key = std::pair<pid_t, int>;
    static Key key_of(const Call& call);

    struct Entry {
        sys::Fd link;  ///< The link in /proc itself, which can be read without a path lookup.
        std::string text;
        Target target;
        bool trusted = false;
        Time checked;
    };
    std::map<Key, Entry> entries_;
    int refused_ = 0;
};

}  // namespace faultrun::trace
