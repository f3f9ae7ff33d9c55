// The keys that fill the run directory.
#pragma once

#include "scenario/keys/row.hpp"

namespace faultrun::scenario {

Row<Scenario> files_row();
Row<Scenario> links_row();

}  // namespace faultrun::scenario
