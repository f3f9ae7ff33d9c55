// The values of the keys that choose calls. Each parser throws a Problem.
#pragma once

#include <string>

#include "model/scenario.hpp"
#include "scenario/read/values.hpp"

namespace faultrun::scenario {

sys::Family parse_family(const Value& value);
int parse_syscall(const Value& value);
/// Adds a stream's name or a descriptor's number.
void add_descriptor(Selector& selector, const Value& value);
/// These give the form that Selector describes.
std::string parse_path(const Value& value);
std::string parse_address(const Value& value);
std::string parse_port(const Value& value);
std::string parse_lineage(const Value& value);
std::string parse_program(const Value& value);
std::string parse_thread(const Value& value);

}  // namespace faultrun::scenario
