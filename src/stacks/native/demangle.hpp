// Symbols' names as their authors wrote them.
#pragma once

#include <string>
#include <string_view>

namespace faultrun::stacks {

enum class Mangling { none, cpp, rust };

struct Demangled {
    std::string name;
    Mangling mangling = Mangling::none;
};

/// Leaves out what changes from build to build or gets in a glob's way: parameters, return types,
/// Rust's hashes, and the suffixes of a compiler's copies such as ".cold" and ".isra.0".
Demangled demangle(std::string_view symbol);

}  // namespace faultrun::stacks
