// Reads a thread's Java frames out of a HotSpot virtual machine's memory.

#include <fmt/core.h>

#include <unordered_map>

#include "stacks/native/symbols.hpp"
#include "stacks/runtimes/java/frame_walk.hpp"
#include "stacks/runtimes/runtime.hpp"
#include "sys/text.hpp"

namespace faultrun::stacks::java {
namespace {

constexpr int oldest_jdk = 17;
constexpr int newest_jdk = 25;
constexpr std::size_t max_launchers = 256;

class HotSpot final : public Runtime {
public:
    explicit HotSpot(const Symbols& symbols) : exports_(find_vm_exports(symbols)) {}

    Stack stack(Memory& memory, Address bias, const machine::Thread& thread,
                std::size_t max_depth) const override {
        try {
            const Vm vm = open(memory, bias);
            if (const auto which = unsupported(vm)) {
                return {.note = fmt::format("native frames only: {} is not supported (only "
                                            "HotSpot of JDK {} to {})",
                                            *which, oldest_jdk, newest_jdk)};
            }
            Heap heap(vm);
            ClassOrigins origins(vm, heap, launcher(bias));
            return walk_java(vm, heap, origins, thread, max_depth);
        } catch (const Unreadable&) {
            return {.note = "native frames only: Java's frames cannot be read"};
        }
    }

    std::optional<bool> is_users_class(Memory& memory, Address bias,
                                       std::string_view name) const override {
        try {
            const Vm vm = open(memory, bias);
            if (unsupported(vm)) return std::nullopt;
            Heap heap(vm);
            const auto origin =
                ClassOrigins(vm, heap, launcher(bias)).of_name(sys::replaced(name, ".", "/"));
            return origin ? std::optional(origin == Origin::user) : std::nullopt;
        } catch (const Unreadable&) {
            return std::nullopt;
        }
    }

private:
    Vm open(Memory& memory, Address bias) const {
        // The library's constructors fill the tables in, so a very early reading may lack rows.
        if (!exports_.empty() && !is_complete_) {
            structs_ = read_vm_structs(exports_, memory, bias);
            const Vm vm(structs_, memory, bias);
            is_complete_ =
                vm.has("Universe::_collectedHeap") && vm.global("Universe::_collectedHeap") != 0;
        }
        return {structs_, memory, bias};
    }

    std::optional<std::string> unsupported(const Vm& vm) const {
        if (exports_.empty()) return "this Java virtual machine";
        // HotSpot's own version numbers once ran to 25, for Java 8.
        if (!vm.has("Abstract_VM_Version::_vm_security_version")) return "a Java older than 9";
        const int version = vm.version();
        if (version < oldest_jdk || version > newest_jdk) return fmt::format("Java {}", version);
        return std::nullopt;
    }

    Address& launcher(Address bias) const {
        if (launchers_.size() > max_launchers) launchers_.clear();
        return launchers_[bias];
    }

    VmStructs exports_;
    mutable VmStructs structs_;
    mutable bool is_complete_ = false;
    /// By the library's bias, which mostly tells one process from another.
    mutable std::unordered_map<Address, Address> launchers_;
};

bool is_jvm_name(std::string_view name) {
    return name == "libjvm.so";
}

std::unique_ptr<Runtime> find_jvm(const Symbols& symbols) {
    return symbols.address_of("JVM_StartThread") ? std::make_unique<HotSpot>(symbols) : nullptr;
}

}  // namespace
}  // namespace faultrun::stacks::java

namespace faultrun::stacks {
const RuntimeKind hotspot{java::is_jvm_name, java::find_jvm};
}
