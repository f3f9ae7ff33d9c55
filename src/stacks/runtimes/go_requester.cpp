#include "stacks/runtimes/go_requester.hpp"

#include <algorithm>

#include "stacks/runtimes/goroutines.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t max_waiters = 1000;
constexpr int max_handovers = 3;
constexpr Address max_frame_bytes = 8192;
/// Goroutines' stacks are in the heap, and the program's variables are farther away than this.
constexpr Address heap_reach = Address{1} << 36;

using Words = std::vector<Address>;

/// A call of a method with a pointer receiver.
struct MethodCall {
    std::string type;  ///< As in "net/http.(*Transport)."
    Address receiver = 0;
    /// The other arguments that point into the heap.
    Words arguments;
    /// The frame, with the arguments.
    Address start = 0;
    Address end = 0;
};

Words words_between(Address start, Address end, Memory& memory) {
    Words words(std::min(end - start, max_frame_bytes) / sizeof(Address));
    if (!memory.read(start, words.data(), words.size() * sizeof(Address))) words.clear();
    return words;
}

/// Arguments come in registers. A function that needs one later saves it in its caller's frame.
std::optional<MethodCall> method_call(const NativeWalk& walk, std::size_t index, Memory& memory) {
    const NativeCall& call = walk.calls[index];
    const GoLineTable* table = call.in.module ? call.in.module->go_table() : nullptr;
    if (table == nullptr || index + 1 == walk.calls.size()) return std::nullopt;
    const Address address = call.address - call.in.bias;
    const std::string name = call.in.module->frames_at(address).back().function;
    const std::string type = name.substr(0, name.rfind('.') + 1);
    if (!type.ends_with(").")) return std::nullopt;

    const Address first =
        walk.calls[index + 1].registers[machine::stack_pointer] + machine::go_argument_offset;
    const Address end = first + table->argument_size(address);
    Words arguments = words_between(first, end, memory);
    if (arguments.empty() || arguments.front() == 0) return std::nullopt;
    const Address receiver = arguments.front();
    std::erase_if(arguments, [&](Address it) {
        return it == receiver || std::max(it, first) - std::min(it, first) > heap_reach;
    });
    return MethodCall{type, receiver, std::move(arguments), call.registers[machine::stack_pointer],
                      end};
}

std::optional<MethodCall> outermost_method(const NativeWalk& walk, Memory& memory) {
    for (std::size_t i = walk.calls.size(); i-- > 0;) {
        if (auto call = method_call(walk, i, memory)) return call;
    }
    return std::nullopt;
}

struct Waiter {
    NativeWalk walk;
    /// How many of the innermost calls are libraries' alone.
    std::size_t library_calls = 0;
    std::vector<Frame> from_users_line;
};

/// Nothing unless the walk is that of a whole goroutine. One that woke meanwhile gives no such.
std::optional<Waiter> as_waiter(NativeWalk walk) {
    Waiter waiter;
    std::string last;
    for (const NativeCall& call : walk.calls) {
        if (!call.in.module || call.in.module->go_table() == nullptr) return std::nullopt;
        for (const Frame& frame : call.in.module->frames_at(call.address - call.in.bias)) {
            if (!waiter.from_users_line.empty() || !is_library(frame))
                waiter.from_users_line.push_back(frame);
            last = frame.function;
        }
        if (waiter.from_users_line.empty()) ++waiter.library_calls;
    }
    if (last != goroutine_end) return std::nullopt;
    waiter.walk = std::move(walk);
    return waiter;
}

bool waits_for(const Waiter& waiter, const MethodCall& work, Memory& memory) {
    for (std::size_t i = 0; i < waiter.library_calls; ++i) {
        const auto call = method_call(waiter.walk, i, memory);
        if (!call || call->receiver != work.receiver || call->type != work.type) continue;
        const Words held = words_between(call->start, call->end, memory);
        if (std::ranges::all_of(work.arguments,
                                [&](Address it) { return sys::contains(held, it); }))
            return true;
    }
    return false;
}

std::vector<Waiter> waiters_of(const Loaded& go, ProcessView& process, Memory& memory) {
    std::vector<Waiter> waiters;
    const auto idle = idle_goroutines(*go.module->go_file(), go.bias, memory, max_waiters);
    // One that is left out could be waiting at another place.
    if (idle.size() == max_waiters) return {};
    for (const machine::Thread& thread : idle) {
        if (auto waiter = as_waiter(walk_native(thread, process, memory, max_task_depth)))
            waiters.push_back(std::move(*waiter));
    }
    return waiters;
}

}  // namespace

std::vector<Frame> go_requester_frames(const NativeWalk& worker, ProcessView& process,
                                       Memory& memory) {
    const auto self = as_waiter(worker);
    if (!self || !self->from_users_line.empty()) return {};
    auto work = outermost_method(worker, memory);
    if (!work) return {};
    const std::vector<Waiter> waiters = waiters_of(worker.calls.back().in, process, memory);

    // The library may hand the work on: a dial starts a goroutine for each kind of address.
    for (int handovers = 0; work && handovers < max_handovers; ++handovers) {
        const std::vector<Frame>* place = nullptr;
        std::vector<const Waiter*> other_workers;
        for (const Waiter& waiter : waiters) {
            if (!waits_for(waiter, *work, memory)) continue;
            if (waiter.from_users_line.empty()) {
                other_workers.push_back(&waiter);
            } else if (place != nullptr && *place != waiter.from_users_line) {
                return {};
            } else {
                place = &waiter.from_users_line;
            }
        }
        if (place != nullptr) return *place;
        if (other_workers.size() != 1) break;
        work = outermost_method(other_workers.front()->walk, memory);
    }
    return {};
}

}  // namespace faultrun::stacks
