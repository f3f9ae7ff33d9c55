// All of V8's code keeps a frame pointer. Below it, a JavaScript frame has:
//
//     -8   the context
//     -16  the function
//     -32  the bytecode, in a frame of Ignition or Sparkplug
//     -40  the offset in the bytecode, in a frame of Ignition

#include "stacks/runtimes/node/call_stack.hpp"

#include <unordered_map>

#include "stacks/runtimes/node/compiled_code.hpp"
#include "stacks/runtimes/node/continuations.hpp"

namespace faultrun::stacks::node {
namespace {

class CallReader {
public:
    explicit CallReader(const Functions& functions)
        : functions_(functions), heap_(functions.heap()), layout_(heap_.layout()) {}

    void add(const machine::Caller& call, CallStack& stack) {
        const Address base = call.registers[machine::frame_pointer];
        const auto slot = [&](Address below) {
            return heap_.memory().get(base - below).value_or(0);
        };
        const Value function = slot(16);
        if (!heap_.is_context(slot(8)) || !heap_.is_function(function)) return;
        const Value shared = functions_.shared_of(function);
        if (!functions_.has_script(shared)) {
            if (const Value promise = promise_of_resumed(heap_, function)) stack.promise = promise;
            return;
        }
        stack.promise = 0;

        // An optimised frame can hold anything in the interpreter's slots, so the code comes first.
        const Compiled compiled = call.in_file ? Compiled{} : compiled_at(call.address);
        if (compiled.code != 0) {
            append_compiled_frames(functions_, shared, compiled, stack.frames);
        } else if (heap_.is(slot(32), layout_.type.bytecode) && is_small_integer(slot(40))) {
            stack.frames.push_back(
                functions_.frame_at_saved(shared, slot(32), small_integer(slot(40))));
        } else {
            stack.frames.push_back(functions_.frame_at(shared, -1));
        }
    }

private:
    Compiled compiled_at(Address address) {
        const auto [entry, is_new] = compiled_.try_emplace(address);
        if (is_new) entry->second = find_compiled(heap_, address);
        return entry->second;
    }

    const Functions& functions_;
    const Heap& heap_;
    const Layout& layout_;
    std::unordered_map<Address, Compiled> compiled_;
};

}  // namespace

CallStack read_call_stack(const Functions& functions, const machine::Thread& thread) {
    CallStack stack;
    CallReader reader(functions);
    const auto& calls = thread.calls;
    for (std::size_t i = 0; i < calls.size(); ++i) {
        // Code with no frame of its own still has its caller's frame pointer.
        const bool is_frameless =
            i + 1 < calls.size() && calls[i + 1].registers[machine::frame_pointer] ==
                                        calls[i].registers[machine::frame_pointer];
        if (!calls[i].has_unwind_table && !is_frameless) reader.add(calls[i], stack);
    }
    return stack;
}

}  // namespace faultrun::stacks::node
