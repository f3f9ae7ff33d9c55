// The system calls that tell the time. Few programs make them, since the vDSO saves the need.
#pragma once

#include <vector>

#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

std::vector<Watch> clock_reads();
bool reads_clock(const Call& call);

/// For such a call that has succeeded: adds `lead` to the time that it told. Returns its result.
long advance_reading(const Call& call, long result, Duration lead);

}  // namespace faultrun::trace
