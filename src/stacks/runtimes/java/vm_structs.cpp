#include "stacks/runtimes/java/vm_structs.hpp"

#include <algorithm>

#include "stacks/native/symbols.hpp"

namespace faultrun::stacks::java {
namespace {

constexpr Address max_rows = 16384;
constexpr std::size_t max_c_string = 200;

/// One exported array. Further exports say how long a row is, and where its columns are.
class ExportedTable {
public:
    ExportedTable(const Vm& vm, const std::string& kind) : vm_(vm), name_("gHotSpotVM" + kind) {}

    Address column(const std::string& name) const {
        return vm_.global(name_ + "Entry" + name + "Offset");
    }

    /// Calls `visit` with each row and its name. A row without one ends the table.
    template <typename Visit>
    void each_row(const std::string& name_column, Visit visit) const {
        const Address first = vm_.global(name_ + "s");
        const Address stride = vm_.global(name_ + "EntryArrayStride");
        const Address names = column(name_column);
        for (Address i = 0; i < max_rows; ++i) {
            const Address name = vm_.get(first + i * stride + names);
            if (name == 0) return;
            visit(first + i * stride, vm_.text(name));
        }
    }

private:
    const Vm& vm_;
    std::string name_;
};

void add_flags(VmStructs& structs, Memory& memory, Address bias) {
    const Vm vm(structs, memory, bias);
    if (!vm.has("JVMFlag::flags")) return;
    const Address first = vm.global("JVMFlag::flags");
    for (Address i = 0; i < std::min(vm.global("JVMFlag::numFlags"), max_rows); ++i) {
        const Address flag = first + i * vm.number("JVMFlag");
        if (const Address name = vm.field(flag, "JVMFlag::_name"))
            structs["-XX:" + vm.text(name)] = vm.field(flag, "JVMFlag::_addr") - bias;
    }
}

}  // namespace

VmStructs find_vm_exports(const Symbols& symbols) {
    VmStructs exports;
    for (const auto& [name, address] : symbols.starting_with("gHotSpotVM"))
        exports.emplace(name, address);
    return exports;
}

VmStructs read_vm_structs(const VmStructs& exports, Memory& memory, Address bias) {
    const Vm vm(exports, memory, bias);
    VmStructs structs;

    const ExportedTable fields(vm, "Struct");
    fields.each_row("TypeName", [&, name = fields.column("FieldName"),
                                 is_static = fields.column("IsStatic"),
                                 address = fields.column("Address"),
                                 offset = fields.column("Offset")](Address row, const auto& type) {
        structs[type + "::" + vm.text(vm.get(row + name))] =
            vm.get<int>(row + is_static) != 0 ? vm.get(row + address) - bias : vm.get(row + offset);
    });
    const ExportedTable types(vm, "Type");
    types.each_row("TypeName", [&, size = types.column("Size")](Address row, const auto& name) {
        structs[name] = vm.get(row + size);
    });
    const ExportedTable ints(vm, "IntConstant");
    ints.each_row("Name", [&, value = ints.column("Value")](Address row, const auto& name) {
        structs[name] = static_cast<Address>(std::int64_t{vm.get<int>(row + value)});
    });
    add_flags(structs, memory, bias);
    return structs;
}

Address Vm::number(std::string_view name) const {
    const auto found = structs_.find(name);
    if (found == structs_.end()) throw Unreadable{};
    return found->second;
}

std::string Vm::bytes(Address address, std::uint16_t size) const {
    auto found = memory_.bytes(address, size);
    if (!found) throw Unreadable{};
    return std::move(*found);
}

std::string Vm::text(Address address) const {
    // An aligned piece never reaches into a page that the string does not.
    constexpr Address piece = 64;
    std::string text;
    while (text.size() < max_c_string && text.find('\0') == text.npos) {
        const Address next = address + text.size();
        text += bytes(next, static_cast<std::uint16_t>(piece - next % piece));
    }
    return text.substr(0, text.find('\0'));
}

std::string Vm::symbol(Address symbol) const {
    return bytes(symbol + number("Symbol::_body"), field<std::uint16_t>(symbol, "Symbol::_length"));
}

std::string Vm::pool_symbol(Address pool, std::uint32_t index) const {
    if (index == 0 || index >= field<std::uint32_t>(pool, "ConstantPool::_length"))
        throw Unreadable{};
    return symbol(get(pool + number("ConstantPool") + index * word));
}

// From JDK 20 on, no number has a zero byte.
PackedNumbers::PackedNumbers(const Vm& vm, Address start)
    : vm_(vm), next_(start), least_byte_(vm.version() >= 20 ? 1 : 0) {}

std::uint32_t PackedNumbers::number() {
    constexpr std::uint32_t first_continuing_byte = 192;
    std::uint32_t sum = 0;
    for (int i = 0; i < 5; ++i) {
        const std::uint32_t next = byte();
        sum += (next - least_byte_) << (6 * i);
        if (next < first_continuing_byte) break;
    }
    return sum;
}

std::int32_t PackedNumbers::signed_number() {
    const auto value = number();
    return static_cast<std::int32_t>((value & 1) != 0 ? ~(value >> 1) : value >> 1);
}

}  // namespace faultrun::stacks::java
