#include "stacks/runtimes/goroutines.hpp"

#include <algorithm>
#include <array>

namespace faultrun::stacks {
namespace {

constexpr Address most_variable_bytes = 16 << 20;
constexpr Address most_listed = 1 << 24;
constexpr Address most_visited = 1 << 18;

/// How runtime.g begins. It has not changed since Go 1.14 at least, but for the end of `sched`.
struct Goroutine {
    Address stack_low;
    Address stack_high;
    std::array<Address, 4> guards_and_defers;
    Address thread;
    Address stack_pointer;
    Address return_address;
    Address itself;
    std::array<Address, 2> context;
    /// The frame pointer is the first of these from Go 1.25 on, and the second before.
    std::array<Address, 2> frame_pointers;

    bool is_on_stack(Address address) const { return address >= stack_low && address < stack_high; }
};

struct GoSlice {
    Address first = 0;
    Address length = 0;
    Address capacity = 0;
};

std::optional<Goroutine> goroutine_in(const GoSlice& list, Address index, Memory& memory) {
    const auto address = memory.get(list.first + index * sizeof(Address));
    const auto found = address ? memory.get<Goroutine>(*address) : std::nullopt;
    return found && found->itself == *address ? found : std::nullopt;
}

/// runtime.allgs, which a stripped program does not name. It is the one variable that is a slice
/// of pointers to structs that point to themselves as a goroutine does.
GoSlice find_all_goroutines(const ElfFile& file, Address bias, Memory& memory) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file.get(), i, &segment); ++i) {
        if (segment.p_type != PT_LOAD || segment.p_memsz <= segment.p_filesz) continue;
        const Address start = (bias + segment.p_vaddr + segment.p_filesz) & ~(sizeof(Address) - 1);
        const Address size = std::min(segment.p_memsz - segment.p_filesz, most_variable_bytes);
        std::vector<Address> words(size / sizeof(Address));
        if (!memory.read_fresh(start, words.data(), words.size() * sizeof(Address))) continue;
        for (std::size_t at = 0; at + 2 < words.size(); ++at) {
            const GoSlice list{words[at], words[at + 1], words[at + 2]};
            if (list.first > most_listed && list.length > 0 && list.length <= list.capacity &&
                list.capacity <= most_listed && goroutine_in(list, 0, memory) &&
                goroutine_in(list, list.length - 1, memory))
                return list;
        }
    }
    return {};
}

}  // namespace

std::vector<machine::Thread> idle_goroutines(const ElfFile& file, Address bias, Memory& memory,
                                             std::size_t most) {
    const GoSlice list = find_all_goroutines(file, bias, memory);
    std::vector<machine::Thread> found;
    for (Address i = 0; i < std::min(list.length, most_visited) && found.size() < most; ++i) {
        const auto goroutine = goroutine_in(list, i, memory);
        // What one that is on a thread last saved is out of date.
        if (!goroutine || goroutine->thread != 0 ||
            !goroutine->is_on_stack(goroutine->stack_pointer))
            continue;
        machine::Registers& registers =
            found.emplace_back(machine::Thread{.is_in_call = true}).registers;
        registers[machine::stack_pointer] = goroutine->stack_pointer;
        registers[machine::program_counter] = goroutine->return_address;
        for (const Address pointer : goroutine->frame_pointers) {
            if (goroutine->is_on_stack(pointer)) registers[machine::frame_pointer] = pointer;
        }
    }
    return found;
}

}  // namespace faultrun::stacks
