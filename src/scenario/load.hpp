// From what users write to Scenario values.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"

namespace faultrun::scenario {

/// What is wrong with a scenario. what() is ready to print: file:line:column, the line, a caret and
/// a suggestion, for each mistake. It has no control characters but line breaks, and ends in none.
class Mistake : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One Scenario per matrix combination. `environment` is what ${NAME} falls back on.
/// The file "-" is stdin.
std::vector<Scenario> load_file(const std::string& file, const Variables& environment);

/// The same for text that stands for the contents of `file`.
std::vector<Scenario> load_text(std::string_view text, const std::string& file,
                                const Variables& environment);

/// One `--inject` argument: "ENOSPC path=out.txt nth=2".
Fault parse_inject(std::string_view text);

/// A set of faults, as `--only` and `--skip` describe it. What is empty or 0 is not given.
struct FaultPattern {
    std::string inject;  ///< As effect_name spells it.
    int signal = 0;
    Selector selector;
};
/// The value of such an option: "inject=cancel program=tee".
FaultPattern parse_fault_pattern(std::string_view option, std::string_view text);

/// A duration as scenarios write it, for command-line options.
Duration parse_duration_option(std::string_view option, std::string_view text);

}  // namespace faultrun::scenario
