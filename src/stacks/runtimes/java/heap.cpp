#include "stacks/runtimes/java/heap.hpp"

#include <algorithm>
#include <array>

#include "stacks/native/machine.hpp"

namespace faultrun::stacks::java {
namespace {

constexpr int max_ancestors = 32;
constexpr std::uint32_t max_fields = 1024;
constexpr std::uint32_t max_string = 8192;

/// The name of a field that the virtual machine has added is one of its own symbols.
std::string field_name(const Vm& vm, Address klass, std::uint32_t index, bool is_injected) {
    if (is_injected)
        return vm.symbol(vm.get(vm.address_of("Symbol::_vm_symbols[0]") + index * word));
    return vm.pool_symbol(vm.field(klass, "InstanceKlass::_constants"), index);
}

/// Until JDK 20, six 16-bit numbers describe each field. Generic types add one each at the end.
std::optional<Address> offset_in_array(const Vm& vm, Address klass, std::string_view name) {
    constexpr std::uint16_t has_generic_type = 0x800;
    using Row = std::array<std::uint16_t, 6>;
    const Address array = vm.field(klass, "InstanceKlass::_fields");
    auto length = std::min(vm.get<std::uint32_t>(array), max_fields * 6);
    const auto declared = vm.field<std::uint16_t>(klass, "InstanceKlass::_java_fields_count");
    for (Address i = 0; (i + 1) * 6 <= length; ++i) {
        const auto row = vm.get<Row>(array + vm.number("Array<u2>::_data") + i * sizeof(Row));
        if (field_name(vm, klass, row[1], i >= declared) == name)
            return (Address{row[5]} << 16 | row[4]) >> vm.number("FIELDINFO_TAG_SIZE") % 32;
        if ((row[0] & has_generic_type) != 0) --length;
    }
    return std::nullopt;
}

std::optional<Address> offset_in_stream(const Vm& vm, Address klass, std::string_view name) {
    PackedNumbers numbers(
        vm, vm.field(klass, "InstanceKlass::_fieldinfo_stream") + vm.number("Array<u1>::_data"));
    const auto declared = numbers.number();
    const auto count = std::min(declared + numbers.number(), max_fields);
    for (std::uint32_t i = 0; i < count; ++i) {
        // Its name, type, offset, modifiers and flags. Some flags bring a number each.
        std::array<std::uint32_t, 5> row{};
        for (auto& value : row) value = numbers.number();
        if (field_name(vm, klass, row[0], i >= declared) == name) return row[2];
        for (const auto* flag :
             {"FieldInfo::FieldFlags::_ff_initialized", "FieldInfo::FieldFlags::_ff_generic",
              "FieldInfo::FieldFlags::_ff_contended"}) {
            if ((row[4] >> vm.number(flag) % 32 & 1) != 0) numbers.number();
        }
    }
    return std::nullopt;
}

/// `packing` is the class that holds the base and the shift, which were once in a struct.
Address unpack(const Vm& vm, const std::string& packing, const char* old_struct, Address narrow) {
    const std::string prefix = packing + (vm.has(packing + "::_base") ? "::" : old_struct);
    return vm.global(prefix + "_base") + (narrow << vm.global<unsigned>(prefix + "_shift") % 32);
}

}  // namespace

// Generational ZGC keeps its marks in the low bits of a pointer.
Address Heap::without_colour(Address pointer) const {
    const bool is_coloured = vm_.flag("-XX:UseZGC") && vm_.version() >= 21 &&
                             (!vm_.has("-XX:ZGenerational") || vm_.flag("-XX:ZGenerational"));
    return is_coloured ? pointer >> machine::zgc_colour_bits(pointer) : pointer;
}

Address Heap::held_at(Address handle) const {
    const Address slot = vm_.get(handle);
    return slot == 0 ? 0 : without_colour(vm_.get_fresh(slot));
}

Address Heap::mirror(Address klass) const {
    return held_at(klass + vm_.number("Klass::_java_mirror"));
}

Address Heap::class_of(Address object) const {
    constexpr int compact_class_shift = 42;
    const bool is_compact = vm_.flag("-XX:UseCompactObjectHeaders");
    if (!vm_.flag("-XX:UseCompressedClassPointers")) return vm_.get_fresh(object + word);
    return unpack(vm_, "CompressedKlassPointers", "::_narrow_klass.",
                  is_compact ? vm_.get_fresh(object) >> compact_class_shift
                             : vm_.get_fresh<std::uint32_t>(object + word));
}

Address Heap::reference_at(Address slot) const {
    if (!vm_.flag("-XX:UseCompressedOops")) return without_colour(vm_.get_fresh(slot));
    const auto narrow = vm_.get_fresh<std::uint32_t>(slot);
    return narrow == 0 ? 0 : unpack(vm_, "CompressedOops", "::_narrow_oop.", narrow);
}

std::optional<Address> Heap::offset_of(Address klass, std::string_view field) {
    const std::pair key(klass, std::string(field));
    if (const auto known = offsets_.find(key); known != offsets_.end()) return known->second;
    const auto find = vm_.has("InstanceKlass::_fields") ? offset_in_array : offset_in_stream;
    std::optional<Address> offset;
    for (int i = 0; i < max_ancestors && klass != 0 && !offset; ++i) {
        offset = find(vm_, klass, field);
        klass = vm_.field(klass, "Klass::_super");
    }
    return offsets_[key] = offset;
}

Address Heap::required_offset(Address klass, std::string_view field) {
    const auto offset = offset_of(klass, field);
    if (!offset) throw Unreadable{};
    return *offset;
}

Address Heap::reference(Address object, std::string_view field) {
    return reference_at(object + required_offset(class_of(object), field));
}

Address Heap::static_reference(Address klass, std::string_view field) {
    return reference_at(mirror(klass) + required_offset(klass, field));
}

std::string Heap::string(Address object) {
    const Address array = reference(object, "value");
    if (vm_.class_name(class_of(array)) != "[B") throw Unreadable{};
    const Address header = vm_.flag("-XX:UseCompactObjectHeaders")      ? 8
                           : vm_.flag("-XX:UseCompressedClassPointers") ? 12
                                                                        : 16;
    const auto size = vm_.get_fresh<std::uint32_t>(array + header);
    if (size > max_string) throw Unreadable{};
    // An array class's layout has the offset of the first element in its third byte.
    const auto first = vm_.field<std::uint32_t>(class_of(array), "Klass::_layout_helper") >> 16;
    std::string text = vm_.bytes(array + (first & 0xff), static_cast<std::uint16_t>(size));
    std::erase(text, '\0');
    return text;
}

}  // namespace faultrun::stacks::java
