#include "stacks/runtimes/go_requester.hpp"

#include <algorithm>

#include "stacks/runtimes/goroutines.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t max_waiters = 1000;
constexpr int max_handovers = 6;
constexpr std::size_t max_work = 64;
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

struct Waiter {
    /// The calls of methods that are inside the user's innermost line.
    std::vector<MethodCall> library_calls;
    std::vector<Frame> from_users_line;
    bool is_visited = false;
};

/// The calls that may be the work that a goroutine was started for. All but the outermost may be on
/// objects that every goroutine shares, so they count only with arguments to tell by.
void add_work(const Waiter& goroutine, std::vector<MethodCall>& work) {
    for (const MethodCall& call : goroutine.library_calls) {
        if (&call == &goroutine.library_calls.back() || !call.arguments.empty())
            work.push_back(call);
    }
}

/// Nothing unless the walk is that of a whole goroutine. One that woke meanwhile gives no such.
std::optional<Waiter> as_waiter(const NativeWalk& walk, Memory& memory) {
    Waiter waiter;
    std::string last;
    for (std::size_t i = 0; i < walk.calls.size(); ++i) {
        const NativeCall& call = walk.calls[i];
        if (!call.in.module || call.in.module->go_table() == nullptr) return std::nullopt;
        for (const Frame& frame : call.in.module->frames_at(call.address - call.in.bias)) {
            if (!waiter.from_users_line.empty() || !is_library(frame))
                waiter.from_users_line.push_back(frame);
            last = frame.function;
        }
        if (!waiter.from_users_line.empty()) continue;
        if (auto method = method_call(walk, i, memory))
            waiter.library_calls.push_back(std::move(*method));
    }
    if (last != goroutine_end) return std::nullopt;
    return waiter;
}

bool waits_for(const Waiter& waiter, const MethodCall& work, Memory& memory) {
    for (const MethodCall& call : waiter.library_calls) {
        if (call.receiver != work.receiver || call.type != work.type) continue;
        const Words held = words_between(call.start, call.end, memory);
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
        if (auto waiter = as_waiter(walk_native(thread, process, memory, max_task_depth), memory))
            waiters.push_back(std::move(*waiter));
    }
    return waiters;
}

}  // namespace

std::vector<Frame> go_requester_frames(const NativeWalk& worker, ProcessView& process,
                                       Memory& memory) {
    const auto self = as_waiter(worker, memory);
    if (!self || !self->from_users_line.empty()) return {};
    std::vector<MethodCall> work;
    add_work(*self, work);
    if (work.empty()) return {};
    std::vector<Waiter> waiters = waiters_of(worker.calls.back().in, process, memory);

    // The library may hand the work on: a dial starts a goroutine for its name lookup.
    for (int handovers = 0; handovers < max_handovers; ++handovers) {
        const std::vector<Frame>* place = nullptr;
        std::vector<MethodCall> handed_on;
        for (Waiter& waiter : waiters) {
            const auto is_awaited = [&](const auto& it) { return waits_for(waiter, it, memory); };
            if (waiter.is_visited || std::ranges::none_of(work, is_awaited)) continue;
            waiter.is_visited = true;
            if (waiter.from_users_line.empty()) {
                add_work(waiter, handed_on);
            } else if (place != nullptr && *place != waiter.from_users_line) {
                return {};
            } else {
                place = &waiter.from_users_line;
            }
        }
        if (place != nullptr) return *place;
        if (handed_on.empty() || handed_on.size() > max_work) break;
        work = std::move(handed_on);
    }
    return {};
}

}  // namespace faultrun::stacks
