// Reading the keys that choose calls, which faults and triggers share.
#pragma once

#include <vector>

#include "model/scenario.hpp"
#include "scenario/read/reader.hpp"

namespace faultrun::scenario {

/// `defaults` are the families that count without `call` or `syscall`.
Selector read_selector(const Fields& fields, std::vector<sys::Family> defaults, Reader& reader);

}  // namespace faultrun::scenario
