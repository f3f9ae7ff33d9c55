#include "stacks/native/cfi.hpp"

#include <dwarf.h>

#include <array>
#include <cstdlib>
#include <memory>

namespace faultrun::stacks {
namespace {

using machine::Registers;

std::optional<Address> combine(unsigned operation, Address a, Address b) {
    switch (operation) {
        case DW_OP_plus: return a + b;
        case DW_OP_minus: return a - b;
        case DW_OP_mul: return a * b;
        case DW_OP_and: return a & b;
        case DW_OP_shl: return b < 64 ? a << b : 0;
        case DW_OP_ge: return static_cast<std::int64_t>(a) >= static_cast<std::int64_t>(b);
        default: return std::nullopt;
    }
}

/// Evaluates the part of DWARF's expression language that unwind tables use: for plain frames,
/// realigned stacks, PLT entries and signal trampolines.
class Evaluator {
public:
    Evaluator(const Registers& registers, Memory& memory)
        : registers_(registers), memory_(memory) {}

    bool find_frame_address(const Expression& expression) {
        frame_address_ = value(expression);
        return frame_address_.has_value();
    }

    Address frame_address() const { return *frame_address_; }

    /// What is stored at the place that `expression` describes.
    std::optional<Address> load(const Expression& expression) {
        const auto result = value(expression);
        const auto last = expression.back().atom;
        if (!result || last == DW_OP_stack_value || last == DW_OP_regx) return result;
        return memory_.get(*result);
    }

    std::optional<Address> value(const Expression& expression) {
        size_ = 0;
        for (const auto& op : expression) {
            const auto result = execute(op);
            if (!result || size_ == stack_.size()) return std::nullopt;
            stack_[size_++] = *result;
        }
        return size_ > 0 ? std::optional(stack_[size_ - 1]) : std::nullopt;
    }

private:
    /// Pops the operands, and gives what is to be pushed.
    std::optional<Address> execute(const Dwarf_Op& op) {
        const unsigned atom = op.atom;
        if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
        if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return op.number;
        if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) return reg(atom - DW_OP_breg0, op.number);
        if (atom == DW_OP_bregx) return reg(op.number, op.number2);
        if (atom == DW_OP_regx) return reg(op.number, 0);
        if (atom == DW_OP_call_frame_cfa) return frame_address_;

        if (size_ == 0) return std::nullopt;
        const auto top = stack_[--size_];
        if (atom == DW_OP_stack_value) return top;
        if (atom == DW_OP_plus_uconst) return top + op.number;
        if (atom == DW_OP_deref) return memory_.get(top);

        if (size_ == 0) return std::nullopt;
        return combine(atom, stack_[--size_], top);
    }

    std::optional<Address> reg(Dwarf_Word number, Dwarf_Word offset) const {
        if (number >= registers_.size()) return std::nullopt;
        return registers_[number] + offset;
    }

    const Registers& registers_;
    Memory& memory_;
    std::optional<Address> frame_address_;
    std::array<Address, 16> stack_{};
    std::size_t size_ = 0;
};

}  // namespace

std::optional<UnwindRule> find_rule(Dwarf_CFI* table, Address address) {
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
    const std::unique_ptr<void, void (*)(void*)> owner(frame, std::free);

    constexpr int register_count = std::tuple_size_v<Registers>;
    UnwindRule rule;
    rule.return_register = dwarf_frame_info(frame, nullptr, nullptr, &rule.signal);
    if (rule.return_register < 0 || rule.return_register >= register_count) return std::nullopt;

    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0) return std::nullopt;
    rule.frame_address.assign(ops, ops + count);

    for (int number = 0; number < register_count; ++number) {
        std::array<Dwarf_Op, 3> space{};
        if (dwarf_frame_register(frame, number, space.data(), &ops, &count) != 0) continue;
        if (count > 0) {
            rule.saved.emplace_back(number, Expression(ops, ops + count));
        } else if (number == rule.return_register) {
            // With no operations, null means "unchanged" and anything else "undefined".
            rule.outermost = ops != nullptr;
        }
    }
    return rule;
}

std::optional<Registers> apply_rule(const UnwindRule& rule, const Registers& registers,
                                    Memory& memory) {
    Evaluator evaluator(registers, memory);
    if (!evaluator.find_frame_address(rule.frame_address)) return std::nullopt;
    auto caller = registers;
    caller[machine::stack_pointer] = evaluator.frame_address();
    for (const auto& [number, place] : rule.saved) {
        const auto value = evaluator.load(place);
        if (!value && number == rule.return_register) return std::nullopt;
        caller[number] = value.value_or(0);
    }
    caller[machine::program_counter] = caller[rule.return_register];
    return caller;
}

Address find_stack_pointer(const UnwindRule& rule, const Registers& registers, Memory& memory) {
    const Address least = registers[machine::stack_pointer];
    const Address frame = registers[machine::frame_pointer];
    Evaluator evaluator(registers, memory);
    if (!evaluator.find_frame_address(rule.frame_address)) return least;
    for (const auto& [number, place] : rule.saved) {
        if (number != machine::frame_pointer) continue;
        // A frame pointer points to where its old value is saved. One that still has that value is
        // an outer function's.
        const auto saved_at = evaluator.value(place);
        if (saved_at && frame > *saved_at && memory.get(*saved_at) != frame) {
            return least + (frame - *saved_at);
        }
    }
    return least;
}

}  // namespace faultrun::stacks
