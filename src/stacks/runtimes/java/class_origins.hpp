// Tells the user's classes from the JDK's and from libraries', by where they were loaded from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "stacks/runtimes/java/heap.hpp"

namespace faultrun::stacks::java {

enum class Origin { jdk, library, user };

class ClassOrigins {
public:
    /// `launcher` remembers the launcher's class from one stop to the next. It starts at 0.
    ClassOrigins(const Vm& vm, Heap& heap, Address& launcher)
        : vm_(vm), heap_(heap), launcher_(launcher) {}

    /// A class whose source cannot be read counts as the user's.
    Origin of(Address klass);

    /// The same for a name such as "com/acme/Store", if a loader other than the JVM's own has it.
    std::optional<Origin> of_name(std::string_view name);

private:
    Origin look_up(Address klass);
    std::string source_of(Address mirror);
    const std::string& main_source();
    Address find_class(std::string_view name, bool in_boot_loader) const;

    const Vm& vm_;
    Heap& heap_;
    Address& launcher_;
    std::optional<std::string> main_source_;
    std::map<Address, Origin> known_;
};

}  // namespace faultrun::stacks::java
