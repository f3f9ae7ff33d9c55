// Tells lost output without a check, by comparing with the runs without faults.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/call_sites.hpp"

namespace faultrun::judge {

using Outputs = std::vector<model::Output>;

/// Whether the file is in a folder of things that a program can make again.
bool is_cache(std::string_view path);

/// What every baseline run wrote at least.
class OutputBaseline {
public:
    /// `ignored` is a file that holds no results, such as the one that takes stderr.
    OutputBaseline(const std::vector<Outputs>& baseline, std::string ignored);

    struct Circumstances {
        bool stdout_gone = false;  ///< Its reader left, so what it missed is no loss.
        bool warned = false;       ///< The program said something new on stderr.
    };
    /// If output is missing, cut or changed: a shell command for `expect.check` that fails for that
    /// reason.
    std::optional<std::string> check_for_loss(const Outputs& outputs, Circumstances how) const;

private:
    struct Measure {
        std::string glob;         ///< Empty for stdout.
        std::uint64_t bytes = 0;  ///< The fewest that a baseline run wrote.
        std::uint64_t least_bytes = 0;
        std::uint64_t least_lines = 0;
        /// The one file under the glob, if every baseline run gave it the same contents.
        std::optional<Output> steady;
    };

    std::uint64_t bytes_elsewhere(const Outputs& outputs) const;

    std::string ignored_;
    std::vector<Measure> measures_;
    Outputs removed_;  ///< What every baseline run removed.
};

}  // namespace faultrun::judge
