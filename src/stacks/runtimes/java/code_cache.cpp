#include "stacks/runtimes/java/code_cache.hpp"

#include <algorithm>

namespace faultrun::stacks::java {
namespace {

constexpr std::uint32_t max_code_heaps = 8;
constexpr int max_segment_hops = 65536;
constexpr std::size_t max_inlining_depth = 1024;

/// A heap's map has a byte for each segment, which says how far back to look for its block's start.
std::optional<Address> blob_in_heap(const Vm& vm, Address heap, Address pc) {
    constexpr std::uint8_t free_segment = 0xff;
    const Address memory = heap + vm.number("CodeHeap::_memory");
    const Address low = vm.field(memory, "VirtualSpace::_low");
    if (pc < low || pc >= vm.field(memory, "VirtualSpace::_high")) return std::nullopt;
    const Address map = vm.field(heap + vm.number("CodeHeap::_segmap"), "VirtualSpace::_low");
    const auto shift = vm.field<std::uint32_t>(heap, "CodeHeap::_log2_segment_size") % 64;
    Address segment = (pc - low) >> shift;
    for (int hops = 0; hops < max_segment_hops; ++hops) {
        const auto back = vm.get<std::uint8_t>(map + segment);
        if (back == free_segment) break;
        if (back == 0) return low + (segment << shift) + vm.number("HeapBlock");
        segment -= back;
    }
    return std::nullopt;
}

/// Where the parts of an nmethod are. JDK 23 moved some out of the code cache, and JDK 25 more.
struct MethodParts {
    Address code, positions, positions_end, scopes, metadata;
    /// A frame whose code was given up returns to one of these.
    Address deoptimiser, method_handle_deoptimiser;
};

MethodParts parts_of(const Vm& vm, Address blob) {
    const auto offset = [&](std::string_view name) { return vm.field<std::uint32_t>(blob, name); };
    if (!vm.has("nmethod::_immutable_data")) {
        return {vm.field(blob, "CodeBlob::_code_begin"),
                blob + offset("nmethod::_scopes_pcs_offset"),
                blob + offset("nmethod::_dependencies_offset"),
                vm.field(blob, "CompiledMethod::_scopes_data_begin"),
                blob + offset("nmethod::_metadata_offset"),
                vm.field(blob, "CompiledMethod::_deopt_handler_begin"),
                vm.field(blob, "CompiledMethod::_deopt_mh_handler_begin")};
    }
    const Address data = vm.field(blob, "nmethod::_immutable_data");
    const Address scopes = data + offset("nmethod::_scopes_data_offset");
    return {blob + offset("CodeBlob::_code_offset"),
            data + offset("nmethod::_scopes_pcs_offset"),
            scopes,
            scopes,
            vm.has("CodeBlob::_mutable_data")
                ? vm.field(blob, "CodeBlob::_mutable_data") + offset("CodeBlob::_relocation_size")
                : blob + offset("CodeBlob::_data_offset") +
                      vm.field<std::uint16_t>(blob, "nmethod::_metadata_offset"),
            blob + offset("nmethod::_deopt_handler_offset"),
            blob + offset("nmethod::_deopt_mh_handler_offset")};
}

/// The offset of the innermost scope that is recorded for exactly this address, or 0.
std::uint32_t scope_at(const Vm& vm, const MethodParts& parts, Address pc) {
    const Address size = std::max<Address>(vm.number("PcDesc"), 1);
    const auto wanted = static_cast<std::int64_t>(pc - parts.code);
    Address low = 0;
    for (Address high = (parts.positions_end - parts.positions) / size; low < high;) {
        const Address middle = low + (high - low) / 2;
        const Address position = parts.positions + middle * size;
        const auto found = vm.field<std::int32_t>(position, "PcDesc::_pc_offset");
        if (found == wanted)
            return vm.field<std::uint32_t>(position, "PcDesc::_scope_decode_offset");
        if (found < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return 0;
}

}  // namespace

bool is_in_interpreter(const Vm& vm, Address pc) {
    const Address code = vm.global("AbstractInterpreter::_code");
    return pc - vm.field(code, "StubQueue::_stub_buffer") <
           vm.field<std::uint32_t>(code, "StubQueue::_buffer_limit");
}

std::optional<CodeBlob> find_blob(const Vm& vm, Address pc) {
    using enum CodeBlob::Kind;
    const Address heaps = vm.global("CodeCache::_heaps");
    const auto count = vm.field<std::uint32_t>(heaps, "GrowableArrayBase::_len");
    for (Address i = 0; i < std::min(count, max_code_heaps); ++i) {
        const Address heap = vm.get(vm.field(heaps, "GrowableArray<int>::_data") + i * word);
        const auto blob = blob_in_heap(vm, heap, pc);
        if (!blob) continue;
        const std::string name = vm.text(vm.field(*blob, "CodeBlob::_name"));
        const auto words = std::max(vm.field<int>(*blob, "CodeBlob::_frame_size"), 0);
        return CodeBlob{*blob,
                        name == "nmethod"                  ? compiled_method
                        : name == "native nmethod"         ? native_wrapper
                        : name.starts_with("StubRoutines") ? shared_routines
                                                           : other,
                        static_cast<Address>(words) * word};
    }
    return std::nullopt;
}

Address method_of(const Vm& vm, const CodeBlob& blob) {
    return vm.field(blob.address, vm.either("nmethod::_method", "CompiledMethod::_method"));
}

std::vector<Activation> compiled_calls(const Vm& vm, const CodeBlob& blob, Address pc, Address sp) {
    // Graal's frames return to the end of the handler's first instruction.
    constexpr Address call_size = 8;
    const MethodParts parts = parts_of(vm, blob.address);
    auto scope = scope_at(vm, parts, pc);
    if (scope == 0 && (pc - parts.deoptimiser <= call_size ||
                       pc - parts.method_handle_deoptimiser <= call_size)) {
        const auto saved = vm.field<std::uint32_t>(blob.address, "nmethod::_orig_pc_offset");
        scope = scope_at(vm, parts, vm.get(sp + saved));
    }
    if (scope == 0) throw Unreadable{};

    std::vector<Activation> calls;
    while (scope != 0) {
        if (calls.size() == max_inlining_depth) throw Unreadable{};
        PackedNumbers numbers(vm, parts.scopes + scope);
        scope = numbers.number();
        // Both count from 1. A bytecode of 0 stands for the locking on entry to a method.
        const Address method = numbers.number();
        const Address bytecode = numbers.number();
        calls.push_back(
            {vm.get(parts.metadata + (method - 1) * word), std::max<Address>(bytecode, 1) - 1});
    }
    return calls;
}

}  // namespace faultrun::stacks::java
