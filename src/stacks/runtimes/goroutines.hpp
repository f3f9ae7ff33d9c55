// Finds the goroutines that Go's scheduler has put aside.
#pragma once

#include <vector>

#include "stacks/native/elf_file.hpp"
#include "stacks/native/machine.hpp"

namespace faultrun::stacks {

/// The saved registers of the goroutines that are on no thread, oldest first, and `most` at most.
/// `file` holds Go's runtime, and needs no symbols. All of the process's threads must be stopped.
std::vector<machine::Thread> idle_goroutines(const ElfFile& file, Address bias, Memory& memory,
                                             std::size_t most);

}  // namespace faultrun::stacks
