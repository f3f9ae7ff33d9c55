// Tells lost output without a check, by comparing with the runs without faults.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/call_sites.hpp"

namespace faultrun::judge {

using Outputs = std::vector<model::Output>;

/// What every baseline run wrote at least.
class OutputBaseline {
public:
    /// `ignored` is a file that holds no results, such as the one that takes stderr.
    OutputBaseline(const std::vector<Outputs>& baseline, std::string ignored);

    struct Circumstances {
        bool stdout_gone = false;  ///< Its reader left, so what it missed is no loss.
        bool warned = false;       ///< The program said something new on stderr.
    };
    /// If output is missing or cut: a shell command for `expect.check` that fails for that reason.
    std::optional<std::string> check_for_loss(const Outputs& outputs, Circumstances how) const;

private:
    struct Measure {
        std::string glob;         ///< Empty for stdout.
        std::uint64_t bytes = 0;  ///< The fewest that a baseline run wrote.
        std::uint64_t least_bytes = 0;
        std::uint64_t least_lines = 0;
        /// For a file that is there from the start, so that its size cannot show a missed update.
        std::optional<std::uint32_t> cksum;
    };

    std::string ignored_;
    std::vector<Measure> measures_;
};

}  // namespace faultrun::judge
