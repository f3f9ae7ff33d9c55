#include "cli/commands.hpp"

namespace faultrun::cli {

constexpr Command schema_command{
    "schema",
    Operands::none,
    [](const Arguments&) { return print_schema(); },
    "Prints the JSON Schema of scenarios, with which editors complete and check them.",
    R"(
  faultrun schema > faultrun.schema.json      save it beside your scenarios, and begin each with:
      # yaml-language-server: $schema=faultrun.schema.json)",
    "0."};

}  // namespace faultrun::cli
