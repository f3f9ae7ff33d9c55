// From Scenario and Fault values to text.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"

namespace faultrun::scenario {

/// Changes to a scenario's text that no edit of its values can express. An empty member changes
/// nothing.
struct Rewrite {
    std::string name_suffix;  ///< It goes before the values of the matrix.
    /// These two are written as given, so they may use ${SCENARIO_DIR}: see `escape_variables`.
    /// An empty list or text removes the key. Any other value removes the other key, since a
    /// scenario cannot have both.
    std::optional<std::vector<std::string>> files;
    std::optional<std::string> workdir;
    /// Written as given too.
    std::optional<std::vector<std::string>> links;
    /// The first word of `run`, and `stdin`. ${NAME} in them is plain text.
    std::optional<std::string> program;
    std::optional<std::string> stdin_file;
    /// Gives the new text of each value as its author wrote it, but for the name and description.
    std::function<std::string(const std::string&)> each_value;
};

/// As default_fault, but a signal is written out even where it is the default.
Fault explicit_fault(const Effect& effect);

/// The fault with `times` hits from its `nth` call on, and none by chance. An event needs an empty
/// `nth` to begin right at its `after`. A `path` that is not empty replaces that selector.
Fault pinned(Fault fault, std::optional<std::uint64_t> nth, std::uint64_t times = 1,
             const std::string& path = "");

/// The fault on one line, as `--inject` takes it: "ENOSPC path=out.txt nth=2". Keys that have not
/// been edited keep their author's spelling. References to the inherited environment, which may
/// hold secrets, stay unexpanded in them.
std::string fault_text(const Fault& fault);

/// A scenario file that loads as this one run, with any edits made to its members, and changed as
/// `rewrite` says. Values that have not been edited are as the author wrote them, with ${NAME} not
/// filled in. Comments and anchors are gone. Relative paths and SCENARIO_DIR will go by the folder
/// of the new file.
std::string to_yaml(const Scenario& scenario, const Rewrite& rewrite = {});

/// What a scenario must say to mean exactly `text`: each `${` becomes `$${`.
std::string escape_variables(std::string_view text);

}  // namespace faultrun::scenario
