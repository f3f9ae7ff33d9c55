#include "stacks/runtimes/java/methods.hpp"

#include <algorithm>

namespace faultrun::stacks::java {
namespace {

constexpr int max_line_entries = 65536;

bool has_lines(const Vm& vm, Address code) {
    if (vm.has("ConstMethod::_flags")) {
        return (vm.field<std::uint16_t>(code, "ConstMethod::_flags") &
                vm.number("ConstMethod::_has_linenumber_table")) != 0;
    }
    return (vm.field<std::uint32_t>(code, "ConstMethod::_flags._flags") &
            vm.number("ConstMethodFlags::_misc_has_linenumber_table")) != 0;
}

/// The table follows the bytecode. Its entries are steps in offset and line, in no order.
int line_at(const Vm& vm, Address code, Address bytecode) {
    constexpr std::uint8_t long_entry = 0xff;
    if (!has_lines(vm, code)) return 0;
    const auto size = vm.field<std::uint16_t>(code, "ConstMethod::_code_size");
    if (bytecode >= size) throw Unreadable{};
    const auto wanted = static_cast<std::int64_t>(bytecode);
    PackedNumbers table(vm, code + vm.number("ConstMethod") + size);
    std::int64_t offset = 0;
    std::int64_t line = 0;
    std::int64_t best_offset = 0;
    std::int64_t best_line = 0;
    for (int i = 0; i < max_line_entries; ++i) {
        const auto entry = table.byte();
        if (entry == 0) return static_cast<int>(best_line);
        offset += entry == long_entry ? table.signed_number() : entry >> 3;
        line += entry == long_entry ? table.signed_number() : entry & 7;
        if (offset == wanted) return static_cast<int>(line);
        if (offset < wanted && offset >= best_offset) {
            best_offset = offset;
            best_line = line;
        }
    }
    throw Unreadable{};
}

}  // namespace

bool is_hidden(const Vm& vm, Address method) {
    // JDK 21 moved the flag, and no longer says where it is.
    constexpr std::uint32_t hidden_since_21 = 1 << 12;
    if (vm.has("Method::_hidden")) {
        return (vm.field<std::uint16_t>(method, "Method::_flags") & vm.number("Method::_hidden")) !=
               0;
    }
    const Address code = vm.field(method, "Method::_constMethod");
    return (vm.field<std::uint32_t>(code, "ConstMethod::_flags._flags") & hidden_since_21) != 0;
}

Frame frame_of(const Vm& vm, const Activation& call, ClassOrigins& origins) {
    const Address code = vm.field(call.method, "Method::_constMethod");
    const Address pool = vm.field(code, "ConstMethod::_constants");
    const Address klass = vm.field(pool, "ConstantPool::_pool_holder");
    std::string name = vm.class_name(klass);

    Frame frame{.language = Language::java};
    if (const auto file = vm.field<std::uint16_t>(pool, "ConstantPool::_source_file_name_index"))
        frame.file = name.substr(0, name.rfind('/') + 1) + vm.pool_symbol(pool, file);
    std::ranges::replace(name, '/', '.');
    frame.function =
        name + '.' +
        vm.pool_symbol(pool, vm.field<std::uint16_t>(code, "ConstMethod::_name_index"));
    if (call.bytecode) frame.line = line_at(vm, code, *call.bytecode);
    const Origin origin = origins.of(klass);
    frame.runtime = origin == Origin::jdk;
    frame.library = origin == Origin::library;
    return frame;
}

}  // namespace faultrun::stacks::java
