// The tracer's types that every fault works with.
#pragma once

#include "trace/core/proc.hpp"
#include "trace/core/world.hpp"

namespace faultrun::faults {

namespace proc = trace::proc;
using sys::Family;
using trace::Call;
using trace::Caller;
using trace::Decision;
using trace::FileId;
using trace::Plan;
using trace::Remote;
using trace::Target;
using trace::World;

}  // namespace faultrun::faults
