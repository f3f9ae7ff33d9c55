// Java objects, by the names of their fields.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "stacks/runtimes/java/vm_structs.hpp"

namespace faultrun::stacks::java {

/// The collector may move an object while it is read. What is left at its address then either
/// still has its values, or lacks the field and throws Unreadable.
class Heap {
public:
    explicit Heap(const Vm& vm) : vm_(vm) {}

    /// The object that one of the virtual machine's OopHandles holds, or 0.
    Address held_at(Address handle) const;
    /// A class's java.lang.Class, which also holds its static fields.
    Address mirror(Address klass) const;
    Address class_of(Address object) const;

    /// Nothing if neither the class nor its ancestors have the field.
    std::optional<Address> offset_of(Address klass, std::string_view field);

    /// 0 for null.
    Address reference(Address object, std::string_view field);
    Address static_reference(Address klass, std::string_view field);
    template <typename T>
    T value(Address object, std::string_view field) {
        return vm_.get_fresh<T>(object + required_offset(class_of(object), field));
    }
    /// The bytes of a String, without the zeros that UTF-16 adds to ASCII.
    std::string string(Address object);

private:
    Address required_offset(Address klass, std::string_view field);
    Address reference_at(Address slot) const;
    Address without_colour(Address pointer) const;

    const Vm& vm_;
    std::map<std::pair<Address, std::string>, std::optional<Address>> offsets_;
};

}  // namespace faultrun::stacks::java
