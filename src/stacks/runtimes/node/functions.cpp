#include "stacks/runtimes/node/functions.hpp"

#include <algorithm>

#include "stacks/runtimes/node/position_tables.hpp"
#include "sys/file_url.hpp"

namespace faultrun::stacks::node {
namespace {

constexpr std::size_t longest_script = 64 << 20;
constexpr std::size_t most_cached_lines = 1 << 20;
constexpr int most_scopes = 32;

constexpr Address script_source = 8;
constexpr Address script_name = 16;
constexpr Address script_line_offset = 24;
constexpr Address script_id = 64;
constexpr Address shared_data = 8;
constexpr Address uncompiled_name = 8;
constexpr Address uncompiled_start = 16;

std::vector<int> find_line_starts(const Characters& text) {
    std::vector<int> starts{0};
    const std::size_t size = text.size();
    for (std::size_t i = 0; i < size; ++i) {
        const char16_t unit = text[i];
        if (unit == '\n' || unit == 0x2028 || unit == 0x2029 ||
            (unit == '\r' && (i + 1 == size || text[i + 1] != '\n')))
            starts.push_back(static_cast<int>(i + 1));
    }
    return starts;
}

bool is_uncompiled(const Heap& heap, Value data) {
    const int first = heap.layout().type.first_uncompiled;
    const int type = heap.type_of(data);
    return first >= 0 && type >= first && type < first + 4;
}

}  // namespace

int LineCache::line_at(const Heap& heap, Value script, const std::string& name, int offset) {
    const Value source = heap.field(script, script_source);
    const Key key{source, heap.field<std::uint32_t>(source, 12), heap.field(script, script_id),
                  name};
    auto found = starts_.find(key);
    if (found == starts_.end()) {
        const auto text = heap.characters(source, longest_script);
        if (!text) return 0;
        if (size_ > most_cached_lines) *this = {};
        found = starts_.emplace(key, find_line_starts(*text)).first;
        size_ += found->second.size() + name.size();
    }
    const auto line = std::ranges::upper_bound(found->second, offset) - found->second.begin();
    return static_cast<int>(line + small_integer(heap.field(script, script_line_offset)));
}

/// A ScopeInfo has only the parts that its flags call for. Each member is where one begins, or 0.
struct Functions::Scope {
    Address variable_count = 0;
    bool has_own_name_variable = false;
    Address variable_names = 0;
    Address name = 0;
    Address inferred_name = 0;
    Address start = 0;
};

Functions::Scope Functions::scope_of(Value info) const {
    if (!heap_.is(info, heap_.layout().type.scope_info)) return {};
    const Value word = heap_.field(info, 8);
    const auto flags = static_cast<std::uint32_t>(is_small_integer(word) ? word >> 32 : word);
    const std::uint32_t name_kind = (flags >> 12) & 3;
    Scope scope{.variable_count = static_cast<std::uint32_t>(small_integer(heap_.field(info, 24))),
                .has_own_name_variable = name_kind == 2};
    Address next = heap_.layout().shared.scope_variables;
    const auto take = [&](bool is_present, Address words) {
        return is_present ? std::exchange(next, next + 8 * words) : 0;
    };
    // More names than this are in a hash table.
    constexpr Address most_listed = 74;
    scope.variable_names = take(scope.variable_count <= most_listed, scope.variable_count);
    take(scope.variable_count > most_listed, 1);
    take(true, scope.variable_count);
    take((flags & (1U << 10)) != 0, 1);
    scope.name = take(name_kind != 0, 2);
    scope.inferred_name = take((flags & (1U << 14)) != 0, 1);
    constexpr Address fixed_part = 32;
    scope.start = heap_.layout().shared.scope_variables > fixed_part ? fixed_part : next;
    return scope;
}

Value Functions::shared_of(Value function) const {
    return heap_.field(function, heap_.layout().function.shared);
}

Value Functions::script_of(Value shared) const {
    const Layout& layout = heap_.layout();
    if (!heap_.is(shared, layout.type.shared_info)) return 0;
    Value script = heap_.field(shared, layout.shared.script);
    // Up to Node 20, a debugger or code coverage puts its own record in between.
    if (heap_.is(script, layout.type.debug_info)) script = heap_.field(script, 24);
    return heap_.is(script, layout.type.script) ? script : 0;
}

Value Functions::bytecode_of(Value shared) const {
    const Layout& layout = heap_.layout();
    Value data = heap_.field(shared, shared_data);
    if (heap_.is(data, layout.type.code)) data = heap_.field(data, layout.code.deoptimization);
    if (heap_.is(data, layout.type.interpreter_data)) data = heap_.field(data, 8);
    return heap_.is(data, layout.type.bytecode) ? data : 0;
}

std::string Functions::name_of(Value shared) const {
    const Value holder = heap_.field(shared, heap_.layout().shared.name);
    const Value data = heap_.field(shared, shared_data);
    const Scope scope = scope_of(holder);
    for (const Value candidate :
         {holder, scope.name != 0 ? heap_.field(holder, scope.name) : 0,
          scope.inferred_name != 0 ? heap_.field(holder, scope.inferred_name) : 0,
          is_uncompiled(heap_, data) ? heap_.field(data, uncompiled_name) : 0}) {
        if (auto name = heap_.text(candidate); !name.empty()) return name;
    }
    return "<anonymous>";
}

Frame Functions::frame_at(Value shared, int offset) const {
    const Value script = script_of(shared);
    Frame frame{.function = name_of(shared),
                .file = sys::path_of_url(heap_.text(heap_.field(script, script_name))),
                .language = Language::javascript};
    // Node wraps the code of `node -e` in a script named "[eval]-wrapper".
    frame.runtime = frame.file.starts_with("node:") || frame.file.ends_with("]-wrapper");
    if (offset >= 0) frame.line = lines_.line_at(heap_, script, frame.file, offset);
    return frame;
}

Frame Functions::frame_at_bytecode(Value shared, Value bytecode,
                                   std::int64_t bytecode_offset) const {
    const Value table = heap_.field(bytecode, heap_.layout().bytecode.positions);
    return frame_at(shared, position_at(heap_.bytes(table), bytecode_offset).offset());
}

Frame Functions::frame_at_saved(Value shared, Value bytecode, std::int64_t saved_offset) const {
    // It counts from the tagged address of the bytecode's array.
    const auto header = static_cast<std::int64_t>(heap_.layout().bytecode.data) - 1;
    return frame_at_bytecode(shared, bytecode, saved_offset - header);
}

Frame Functions::frame_at_start(Value shared) const {
    const Value data = heap_.field(shared, shared_data);
    if (is_uncompiled(heap_, data))
        return frame_at(shared, heap_.field<std::int32_t>(data, uncompiled_start));
    const Value info = heap_.field(shared, heap_.layout().shared.name);
    const Address start = scope_of(info).start;
    return frame_at(shared, start != 0 ? small_integer(heap_.field(info, start)) : -1);
}

std::vector<Named> Functions::captured(Value function) const {
    std::vector<Named> found;
    Value context = heap_.field(function, heap_.layout().function.context);
    for (int depth = 0; depth < most_scopes && heap_.is_context(context); ++depth) {
        // The chain ends in the module's context, and then V8's own.
        const Value outer = heap_.element(context, 1);
        if (!heap_.is_context(outer) || !heap_.is_context(heap_.element(outer, 1))) break;
        const Value info = heap_.element(context, 0);
        const Scope scope = scope_of(info);
        const auto count = static_cast<std::int64_t>(scope.variable_count);
        const auto first = heap_.length(context) - count - (scope.has_own_name_variable ? 1 : 0);
        for (std::int64_t i = 0; i < count && scope.variable_names != 0; ++i) {
            const Value name =
                heap_.field(info, scope.variable_names + 8 * static_cast<Address>(i));
            found.push_back({heap_.text(name), heap_.element(context, first + i)});
        }
        context = outer;
    }
    return found;
}

}  // namespace faultrun::stacks::node
