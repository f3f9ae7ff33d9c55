#include "stacks/runtimes/node/compiled_code.hpp"

#include <algorithm>

#include "stacks/runtimes/node/position_tables.hpp"

namespace faultrun::stacks::node {
namespace {

constexpr Address longest_code = 2 << 20;
constexpr std::uint32_t most_safepoints = 1 << 16;
constexpr int most_inlined = 64;

/// A call that optimised code makes.
struct Safepoint {
    std::int64_t return_offset = 0;
    /// Which entry of the data for deoptimising describes its frames, or -1.
    std::int64_t entry = -1;
};

class CompiledFrames {
public:
    CompiledFrames(const Functions& functions, Value shared, const Compiled& place)
        : functions_(functions),
          heap_(functions.heap()),
          layout_(heap_.layout()),
          shared_(shared),
          place_(place),
          data_(heap_.field(place.code, layout_.code.deoptimization)) {}

    void append_to(std::vector<Frame>& frames) const {
        // Sparkplug's code has its bytecode where the others have their data for deoptimising.
        if (heap_.is(data_, layout_.type.bytecode) ||
            heap_.is(data_, layout_.type.interpreter_data)) {
            frames.push_back(sparkplug_frame());
        } else if (is_maglev()) {
            append_maglev(frames);
        } else {
            append_turbofan(frames);
        }
    }

private:
    bool is_maglev() const {
        const int flags = heap_.field<int>(place_.code, layout_.code.size - 4);
        return layout_.maglev && (flags & 15) == layout_.maglev->code_kind;
    }

    std::string positions() const {
        return heap_.bytes(heap_.field(place_.code, layout_.code.positions));
    }

    Value literal(std::int64_t index) const {
        constexpr Value weak_bit = 2;
        return heap_.element(heap_.element(data_, layout_.code.literals_index), index) & ~weak_bit;
    }

    /// The table follows the instructions. When V8 gives up code that is on the stack, it makes
    /// each call return to an exit of its own instead, so an entry has two addresses.
    std::optional<Safepoint> safepoint() const {
        Memory& memory = heap_.memory();
        const Address table =
            place_.start + heap_.field<std::uint32_t>(place_.code, layout_.code.size);
        const auto [count, format] =
            memory.get<std::array<std::uint32_t, 2>>(table + layout_.code.safepoint_count)
                .value_or(std::array<std::uint32_t, 2>{});
        if ((format & 1) == 0) return std::nullopt;
        const Address offset_size = (format >> 4) & 7;
        const Address rest_size = ((format >> 1) & 7) + (is_maglev() ? 1 : 0);
        Address next = table + (is_maglev() ? 16 : layout_.code.safepoint_count + 8);
        const auto take = [&](Address size) {
            std::int64_t number = 0;
            memory.read(std::exchange(next, next + size), &number, size);
            return number;
        };
        for (std::uint32_t i = 0; i < std::min(count, most_safepoints); ++i, next += rest_size) {
            const Safepoint found{take(offset_size), take((format >> 7) & 7) - 1};
            const std::int64_t exit = take(offset_size) - 1;
            if (place_.offset + 1 == found.return_offset || place_.offset + 1 == exit) return found;
        }
        return std::nullopt;
    }

    Frame sparkplug_frame() const {
        const Value bytecode = functions_.bytecode_of(shared_);
        const auto offset = bytecode_offset_at(positions(), place_.offset,
                                               heap_.bytes(bytecode, layout_.bytecode.data),
                                               layout_.bytecode_sizes);
        return offset ? functions_.frame_at_bytecode(shared_, bytecode, *offset)
                      : functions_.frame_at(shared_, -1);
    }

    /// Maglev keeps no positions, but it must know how to hand each call back to the interpreter.
    void append_maglev(std::vector<Frame>& frames) const {
        const std::size_t before = frames.size();
        if (const auto call = safepoint(); call && call->entry >= 0) {
            // Entries follow three more fields. Each has a program's start in its middle.
            const Value start =
                heap_.element(data_, layout_.code.inlinings_index + 4 + 3 * call->entry + 1);
            const auto translated = translated_frames(
                heap_.bytes(heap_.element(data_, 0)),
                static_cast<std::size_t>(small_integer(start)), layout_.maglev->operand_counts);
            for (auto each = translated.rbegin(); each != translated.rend(); ++each) {
                const Value callee = literal(each->literal);
                if (!functions_.has_script(callee)) continue;
                frames.push_back(functions_.frame_at_bytecode(
                    callee, functions_.bytecode_of(callee), each->bytecode_offset));
            }
        }
        if (frames.size() == before) frames.push_back(functions_.frame_at(shared_, -1));
    }

    void append_turbofan(std::vector<Frame>& frames) const {
        const auto call = safepoint();
        SourcePosition position =
            position_at(positions(), call ? call->return_offset - 1 : place_.offset);
        // Each inlining is the position of the call, and which literal is the function called.
        const Value inlinings = heap_.element(data_, layout_.code.inlinings_index);
        for (int depth = 0; position.inlining() >= 0 && depth < most_inlined; ++depth) {
            const Address entry = 16 + 16 * static_cast<Address>(position.inlining());
            const auto index = heap_.field<std::int32_t>(inlinings, entry + 8);
            const Value callee = index < 0 ? shared_ : literal(index);
            if (functions_.has_script(callee))
                frames.push_back(functions_.frame_at(callee, position.offset()));
            position = {heap_.field(inlinings, entry)};
        }
        frames.push_back(functions_.frame_at(shared_, position.offset()));
    }

    const Functions& functions_;
    const Heap& heap_;
    const Layout& layout_;
    Value shared_;
    Compiled place_;
    Value data_;
};

}  // namespace

// A function does not lead to code that was made for one of its loops, or has been replaced since
// the call. The header before the instructions does.
Compiled find_compiled(const Heap& heap, Address address) {
    const Layout& layout = heap.layout();
    for (Address at = address - address % sizeof(Address); address - at < longest_code;
         at -= sizeof(Address)) {
        const auto map = heap.memory().get(at);
        if (!map) break;
        if ((*map & 7) != 1 || !heap.is(at + 1, layout.type.instructions)) continue;
        Value code = at + 1;
        Address start = at + layout.code.start;
        if (layout.code.instructions) {
            code = heap.field(code, 8);
            if (heap.field(code, *layout.code.instructions) != at + 1) continue;
            start = heap.field(code, layout.code.start);
        }
        if (address - start >= heap.field<std::uint32_t>(code, layout.code.size)) break;
        return {code, start, static_cast<std::int64_t>(address - start)};
    }
    return {};
}

void append_compiled_frames(const Functions& functions, Value shared, const Compiled& place,
                            std::vector<Frame>& frames) {
    CompiledFrames(functions, shared, place).append_to(frames);
}

}  // namespace faultrun::stacks::node
