// A fault's `after` or `until`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string_view>

#include "faults/engine/matcher.hpp"

namespace re2 {
class RE2;
}

namespace faultrun::faults {

/// Counts over the whole run. Each function says whether this occurrence meets the trigger, which
/// every occurrence from the nth on does.
class TriggerMonitor {
public:
    TriggerMonitor(const model::Trigger& spec, const std::string& directory);

    void add_to(Plan& plan) const;
    std::optional<Duration> time() const { return time_; }
    bool is_relative() const { return is_relative_; }
    bool needs_output() const { return regex_ != nullptr; }

    /// Returns true if the call's result is needed.
    bool call_started(const Call& call, Host& host);
    bool met_by(const Call& call, long result);
    bool met_by(std::string_view line) const;

private:
    std::optional<Duration> time_;
    bool is_relative_ = false;
    std::shared_ptr<const re2::RE2> regex_;
    std::optional<Matcher> matcher_;
    bool counts_bytes_ = false;
    std::uint64_t wanted_ = 0;
    std::uint64_t count_ = 0;
    std::set<std::uint64_t> in_progress_;
};

}  // namespace faultrun::faults
