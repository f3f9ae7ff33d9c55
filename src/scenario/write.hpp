// From Scenario and Fault values to text.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/scenario.hpp"

namespace faultrun::scenario {

/// A copy of a fault as it was written, without `probability`, that hits chosen calls.
struct Pin {
    /// Empty for no `nth` at all, which an event needs to begin right at its `after`.
    std::optional<std::uint64_t> nth;
    std::uint64_t times = 1;  ///< May be `unlimited`.
    /// Replaces that selector unless it is empty. ${NAME} in it is plain text.
    std::string path;
    /// Keys to leave out.
    std::vector<std::string> without;
};

struct AsWritten {};
struct Dropped {};
using FaultRewrite = std::variant<AsWritten, Dropped, std::vector<Pin>>;

/// What to change. An empty optional changes nothing.
struct Rewrite {
    std::optional<std::uint64_t> seed;
    std::string name_suffix;
    std::optional<std::string> description;
    std::optional<Duration> timeout;
    std::optional<Expectation> expect;
    /// These two are written as given, so they may use ${SCENARIO_DIR}: see `escape_variables`.
    /// An empty list or text removes the key. Any other value removes the other key, since a
    /// scenario cannot have both.
    std::optional<std::vector<std::string>> files;
    std::optional<std::string> workdir;
    /// The first word of `run`, and `stdin`. ${NAME} in them is plain text.
    std::optional<std::string> program;
    std::optional<std::string> stdin_file;
    /// Gives the new text of each value as its author wrote it, but for the name and description.
    std::function<std::string(const std::string&)> each_value;
    /// By position in Scenario::faults. Faults past the end are kept as written.
    std::vector<FaultRewrite> faults;
};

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
