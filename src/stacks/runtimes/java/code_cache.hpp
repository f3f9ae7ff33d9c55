// The machine code that HotSpot has generated, and the Java calls that it stands for.
#pragma once

#include <optional>
#include <vector>

#include "stacks/runtimes/java/vm_structs.hpp"

namespace faultrun::stacks::java {

/// A call that is under way.
struct Activation {
    Address method = 0;
    /// The offset in the method's bytecode, if it is known.
    std::optional<Address> bytecode;
};

struct CodeBlob {
    enum class Kind { compiled_method, native_wrapper, shared_routines, other };

    Address address = 0;
    Kind kind = Kind::other;
    /// In bytes, with the return address. 0 if the code has no frame of a fixed size.
    Address frame_size = 0;
};

bool is_in_interpreter(const Vm& vm, Address pc);

/// Nothing if `pc` is not in generated code.
std::optional<CodeBlob> find_blob(const Vm& vm, Address pc);

/// The method that was compiled or wrapped.
Address method_of(const Vm& vm, const CodeBlob& blob);

/// The calls in a frame of a compiled method that will go on at `pc`: the inlined ones, innermost
/// first, and then the method's own.
std::vector<Activation> compiled_calls(const Vm& vm, const CodeBlob& blob, Address pc, Address sp);

}  // namespace faultrun::stacks::java
