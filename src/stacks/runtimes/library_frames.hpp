// Tells a language's runtime and standard library from the program, by names alone.
#pragma once

#include <string_view>

#include "stacks/native/symbols.hpp"

namespace faultrun::stacks {

/// Whether a base name is that of the executable or library of one of the runtime_kinds.
bool is_runtime_name(std::string_view name);

/// Whether a source file or an extension module belongs to Python's standard library.
bool is_python_library(std::string_view path);

/// Whether an executable or library is runtime from end to end.
bool is_runtime_module(std::string_view path);

/// Whether a source file is a C or C++ standard header, or part of Rust's standard library.
bool is_runtime_source(std::string_view path);

/// For code with no source file to go by.
bool is_runtime_function(const Demangled& function);

/// The same for a name such as "os.(*File).Write".
bool is_go_runtime_function(std::string_view name);

}  // namespace faultrun::stacks
