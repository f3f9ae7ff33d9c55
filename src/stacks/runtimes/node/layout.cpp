#include "stacks/runtimes/node/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace faultrun::stacks::node {
namespace {

constexpr std::string_view major_symbol = "_ZN2v88internal7Version6major_E";
constexpr std::string_view minor_symbol = "_ZN2v88internal7Version6minor_E";
constexpr std::string_view sizes_symbol = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";

/// What V8 does not publish, or publishes wrongly. A release of Node keeps its version of V8.
struct Release {
    int major;
    int minor;
    Address bytecode_positions;
    Address code_deoptimization;
    Address code_size;
    Address code_start;
    std::optional<Address> code_instructions;
    Address safepoint_count;
    std::string_view operand_counts;
};
// Node 18, and 20 to 24. The last column is from src/deoptimizer/translation-opcode.h.
constexpr std::array<Release, 6> releases{{
    {10, 2, 32, 16, 40, 128, {}, 0, ""},
    {11, 3, 32, 16, 56, 40, 32, 0, ""},
    {11, 8, 32, 8, 44, 32, 24, 0, "5333213432103311111111111111111101111121"},
    {12, 4, 24, 8, 52, 40, 32, 0, "5333213432103311111111111111111101111121"},
    {12, 9, 24, 8, 52, 40, 32, 0, "53332134332100331111111111111111111101111121"},
    {13, 6, 24, 8, 56, 40, 32, 4, "643321343331003311101111111111111111101111121"},
}};

}  // namespace

LayoutSymbols::LayoutSymbols(const Symbols& symbols)
    : variables_(
          symbols.variables({"v8dbg_", "nodedbg_", major_symbol, minor_symbol, sizes_symbol})) {}

bool LayoutSymbols::are_in(const Symbols& symbols) {
    return symbols.address_of("node_module_register") && symbols.address_of(major_symbol);
}

// A field's symbol ends in its type, which changes between versions, so `name` may be a prefix.
std::optional<int> LayoutSymbols::value(std::string_view name, Memory& memory, Address bias) const {
    const auto found = variables_.lower_bound(name);
    if (found == variables_.end() || !found->first.starts_with(name)) return std::nullopt;
    return memory.get<int>(found->second.address + bias);
}

std::string LayoutSymbols::v8_version(Memory& memory, Address bias) const {
    return fmt::format("{}.{}", value(major_symbol, memory, bias).value_or(0),
                       value(minor_symbol, memory, bias).value_or(0));
}

std::optional<Layout> LayoutSymbols::read(Memory& memory, Address bias) const {
    const auto find = [&](std::string_view name) { return value(name, memory, bias); };
    const auto* release = std::ranges::find_if(releases, [&](const Release& it) {
        return it.major == find(major_symbol) && it.minor == find(minor_symbol);
    });
    // With pointer compression, a field has 4 bytes.
    if (release == releases.end() || find("v8dbg_TaggedSize") != 8) return std::nullopt;

    const auto number = [&](std::string_view name, int otherwise = -1) {
        return find(fmt::format("v8dbg_{}", name)).value_or(otherwise);
    };
    const auto type = [&](std::string_view name) { return number(fmt::format("type_{}__", name)); };
    const auto offset = [&](std::string_view name) {
        return static_cast<Address>(number(fmt::format("class_{}", name)));
    };
    constexpr int function_types = 17;

    Layout layout;
    layout.type = {
        .first_non_string = number("FirstNonstringType"),
        .symbol = type("Symbol"),
        .first_context = number("FirstContextType"),
        .last_context = number("LastContextType"),
        .first_function = type("JSFunction"),
        .last_function = number("LastJSFunctionType", type("JSFunction") + function_types - 1),
        .bound_function = type("JSBoundFunction"),
        .first_object = number("SpecialAPIObjectType"),
        .array = type("JSArray"),
        .promise = type("JSPromise"),
        .reaction = type("PromiseReaction"),
        .capability = type("PromiseCapability"),
        .async_function = type("JSAsyncFunctionObject"),
        .async_generator = type("JSAsyncGeneratorObject"),
        .generator_request = type("AsyncGeneratorRequest"),
        .shared_info = type("SharedFunctionInfo"),
        .scope_info = type("ScopeInfo"),
        .script = type("Script"),
        .debug_info = type("DebugInfo"),
        .bytecode = type("BytecodeArray"),
        .interpreter_data = type("InterpreterData"),
        .code = type("Code"),
        .instructions = type(release->code_instructions ? "InstructionStream" : "Code"),
        .byte_arrays = {type("ByteArray"), type("TrustedByteArray"), type("BytecodeArray")},
        .first_uncompiled = type("UncompiledDataWithPreparseData")};
    layout.function = {offset("JSFunction__shared__"), offset("JSFunction__context__")};
    layout.shared = {offset("SharedFunctionInfo__name_or_scope_info__"),
                     offset("SharedFunctionInfo__script"),
                     8 + 8 * static_cast<Address>(number("scopeinfo_idx_first_vars"))};
    layout.bytecode = {offset("BytecodeArray__data__"), release->bytecode_positions};
    layout.code = {.deoptimization = release->code_deoptimization,
                   .positions = release->code_deoptimization + 8,
                   .size = release->code_size,
                   .start = release->code_start,
                   .instructions = release->code_instructions,
                   .literals_index = number("DeoptimizationDataLiteralArrayIndex", 2),
                   .inlinings_index = number("DeoptimizationDataInliningPositionsIndex", 7),
                   .safepoint_count = release->safepoint_count};
    if (!release->operand_counts.empty())
        layout.maglev = {number("CodeKindBaseline") + 1, release->operand_counts};
    layout.dictionary_start =
        number("namedictionary_prefix_start_index") + number("namedictionaryshape_prefix_size");

    if (const auto sizes = variables_.find(sizes_symbol); sizes != variables_.end()) {
        constexpr Address most = 3 * Address{256};
        const auto bytes =
            memory.bytes(sizes->second.address + bias, std::min(sizes->second.size, most));
        if (bytes) layout.bytecode_sizes.assign(bytes->begin(), bytes->end());
    }

    const auto member = [&](std::string_view name) {
        return static_cast<Address>(find(fmt::format("nodedbg_offset_{}", name)).value_or(0));
    };
    const Layout::Wraps wraps{
        member("BaseObject__persistent_handle_"), member("Environment__req_wrap_queue_"),
        member("ReqWrap__req_wrap_queue_"), member("Environment__handle_wrap_queue_"),
        member("HandleWrap__handle_wrap_queue_")};
    if (wraps.object != 0) layout.wraps = wraps;
    return layout;
}

}  // namespace faultrun::stacks::node
