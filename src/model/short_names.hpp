// Makes the names of C++ and Rust functions fit a line.
#pragma once

#include <string>
#include <string_view>

namespace faultrun::inline model {

/// A long name loses its template arguments and parameters, and then its outer scopes.
std::string short_name(std::string_view function);

}  // namespace faultrun::inline model
