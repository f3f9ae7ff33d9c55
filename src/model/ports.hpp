// A scenario's `ports`. A loaded scenario keeps each as the text ${NAME}, and so do reports. Only
// the copy that one run uses has numbers.
#pragma once

#include <string>
#include <string_view>

#include "model/scenario.hpp"

namespace faultrun::inline model {

/// "${NAME}"
std::string port_reference(std::string_view name);

/// The scenario with these numbers in place of the references, and added to its `env`.
Scenario with_ports(Scenario scenario, const Variables& ports);

/// "127.0.0.1:${PORT}" for an address that ends in one of the numbers. Any other stays as it is.
std::string with_port_name(std::string address, const Variables& ports);

}  // namespace faultrun::inline model
