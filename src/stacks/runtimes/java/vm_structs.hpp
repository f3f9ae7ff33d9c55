// HotSpot's description of its own structures, and its memory as read by that description.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "stacks/memory.hpp"

namespace faultrun::stacks {
class Symbols;
}

namespace faultrun::stacks::java {

/// The memory does not hold what a virtual machine would.
struct Unreadable {};

inline constexpr Address word = sizeof(Address);

/// Numbers by name. They hold for every process that loads the same libjvm.
///
///   "Klass::_name"       a field's offset, or a static field's address in the library
///   "Klass"              a type's size
///   "InvocationEntryBci" a constant
///   "-XX:UseZGC"         the address of a flag's value in the library
using VmStructs = std::map<std::string, Address, std::less<>>;

/// The library's exports that lead to gHotSpotVMStructs and its kin.
VmStructs find_vm_exports(const Symbols& symbols);
VmStructs read_vm_structs(const VmStructs& exports, Memory& memory, Address bias);

/// One virtual machine during one stop. Whatever cannot be read throws Unreadable.
class Vm {
public:
    Vm(const VmStructs& structs, Memory& memory, Address bias)
        : structs_(structs), memory_(memory), bias_(bias) {}

    bool has(std::string_view name) const { return structs_.contains(name); }
    Address number(std::string_view name) const;
    /// Of two names for one thing, the one that this version uses.
    std::string_view either(std::string_view name, std::string_view other) const {
        return has(name) ? name : other;
    }

    template <typename T = Address>
    T get(Address address) const {
        const auto value = memory_.get<T>(address);
        if (!value) throw Unreadable{};
        return *value;
    }
    /// For what other threads change.
    template <typename T = Address>
    T get_fresh(Address address) const {
        T value{};
        if (!memory_.read_fresh(address, &value, sizeof value)) throw Unreadable{};
        return value;
    }
    template <typename T = Address>
    T field(Address object, std::string_view name) const {
        return get<T>(object + number(name));
    }
    template <typename T = Address>
    T global(std::string_view name) const {
        return field<T>(bias_, name);
    }
    Address address_of(std::string_view name) const { return bias_ + number(name); }
    /// False if this version has no such flag.
    bool flag(std::string_view name) const { return has(name) && global<char>(name) != 0; }
    /// 17 for JDK 17.
    int version() const { return global<int>("Abstract_VM_Version::_vm_major_version"); }

    std::string bytes(Address address, std::uint16_t size) const;
    /// The start of a C string.
    std::string text(Address address) const;
    std::string symbol(Address symbol) const;
    /// The name at an index of a constant pool.
    std::string pool_symbol(Address pool, std::uint32_t index) const;
    /// As in "java/io/File".
    std::string class_name(Address klass) const { return symbol(field(klass, "Klass::_name")); }

private:
    const VmStructs& structs_;
    Memory& memory_;
    Address bias_;
};

/// Reads the numbers that HotSpot packs into one to five bytes.
class PackedNumbers {
public:
    PackedNumbers(const Vm& vm, Address start);

    std::uint8_t byte() { return vm_.get<std::uint8_t>(next_++); }
    std::uint32_t number();
    std::int32_t signed_number();

private:
    const Vm& vm_;
    Address next_;
    std::uint32_t least_byte_;
};

}  // namespace faultrun::stacks::java
