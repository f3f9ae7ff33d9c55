// index.html: one file that needs no network and runs no script.
#pragma once

#include "report/report.hpp"

namespace faultrun::report {

/// `out` is the folder that holds the runs' folders.
std::string index_html(const Summary& summary, const std::string& out);

/// A table with a row for each event and a lane for each thread, service and workload. It is empty
/// if nothing happened.
std::string timeline_html(const Run& run);

/// The run's stacks, each with the source round its leading frame. It is empty if there are none.
std::string stacks_html(const Run& run);

/// The calls in a row, with the power cuts between them. It is empty for a run without any.
std::string cuts_html(const Run& run);

/// A table of places against faults for each program that was explored.
std::string grid_html(const Summary& summary);

}  // namespace faultrun::report
