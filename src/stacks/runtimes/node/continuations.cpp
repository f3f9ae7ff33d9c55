// A result travels from a request to the user's code along these links:
//
//     request, handle, stream -> callback or promise     by a property's name
//     callback                -> the callback it wraps    by a captured variable's name
//     resolve function        -> promise
//     promise                 -> handler, and the promise that `then` returned
//     handler of an `await`   -> async function -> its own promise

#include "stacks/runtimes/node/continuations.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace faultrun::stacks::node {
namespace {

constexpr std::size_t most_objects = 2000;
constexpr int most_links = 256;

/// The names under which Node and its libraries keep what receives a result, the most direct first.
/// No other link is followed, since nearly every object leads to some function of the user's.
constexpr std::array links{
    // Callbacks and promises.
    "promise", "oncomplete", "context", "callback", "cb", "fn", "done", "resolve", "writecb",
    "listener", "finish", "finishOnlyHandleError",
    // From a handle to its stream, and from a connection to the HTTP exchange on it.
    "owner_symbol", "parser", "incoming", "_httpMessage", "_writableState", "_events",
    // Events.
    "connect", "secureConnect", "response", "line", "data", "readable", "message", "request",
    "connection", "drain", "end", "exit", "close",
    // From a stream's own callbacks to the stream, and from there to where it is piped.
    "this", "stream", "_readableState", "pipes",
    // The dispatcher behind fetch.
    "client", "queue", "handler", "onHeaders", "onData", "processResponse", "fetchParams", "p",
    "error"};

constexpr Address promise_reactions = 24;
constexpr Address promise_flags = 32;
constexpr Address generator_function = 24;
constexpr Address generator_offset = 48;
constexpr Address generator_state = 64;
constexpr Address generator_result = 80;
constexpr Address bound_target = 24;
constexpr Address bound_this = 32;
constexpr Address bound_arguments = 40;

bool is_generator(const Heap& heap, Value value) {
    return heap.is(value, heap.layout().type.async_function) ||
           heap.is(value, heap.layout().type.async_generator);
}

/// An async generator has a queue of the calls of its `next`, each with a promise.
Value promise_of_generator(const Heap& heap, Value generator) {
    const Value result = heap.field(generator, generator_result);
    return heap.is(result, heap.layout().type.generator_request) ? heap.field(result, 32) : result;
}

/// What the closures of V8's own functions work on. Most have only V8's outermost context.
std::vector<Value> builtin_state(const Heap& heap, Value function) {
    constexpr std::int64_t most_slots = 8;
    const Value context = heap.field(function, heap.layout().function.context);
    const auto length = heap.is_context(context) ? heap.length(context) : 0;
    std::vector<Value> slots;
    for (std::int64_t i = 2; i < length && length <= most_slots; ++i)
        slots.push_back(heap.element(context, i));
    return slots;
}

using Frames = std::vector<Frame>;

Frames operator+(Frames inner, const Frames& outer) {
    inner.insert(inner.end(), outer.begin(), outer.end());
    return inner;
}

class Follower {
public:
    explicit Follower(const Functions& functions)
        : functions_(functions), heap_(functions.heap()), type_(heap_.layout().type) {}

    Frames follow(Value value, int depth) {
        const int type = heap_.type_of(value);
        if (type < 0 || ++depth > most_links || seen_.size() == most_objects ||
            !seen_.insert(value).second)
            return {};
        if (type == type_.promise) return follow_promise(value, depth);
        if (type == type_.capability) return follow(heap_.field(value, 8), depth);
        if (type == type_.array) return best_of(heap_.items(value), depth);
        if (type == type_.bound_function) return follow_bound(value, depth);
        if (is_generator(heap_, value)) return follow_generator(value, depth);
        if (heap_.is_function(value)) return follow_function(value, depth);
        return best_of(linked(heap_.properties(value)), depth);
    }

private:
    /// Keeps the first way that reaches the user's code, or else the first that reaches any.
    static bool choose(Frames& best, Frames other) {
        const bool is_final = has_own_frame(other);
        if (is_final || best.empty()) best = std::move(other);
        return is_final;
    }

    Frames best_of(const std::vector<Value>& values, int depth) {
        Frames best;
        for (const Value value : values) {
            if (choose(best, follow(value, depth))) break;
        }
        return best;
    }

    static std::vector<Value> linked(const std::vector<Named>& all) {
        std::vector<Value> values;
        for (const std::string_view link : links) {
            for (const auto& [name, value] : all) {
                if (name == link) values.push_back(value);
            }
        }
        return values;
    }

    Frames follow_promise(Value promise, int depth) {
        const bool is_pending = (small_integer(heap_.field(promise, promise_flags)) & 3) == 0;
        // From Node 22 on, a reaction has another field before the link to the next.
        std::vector<std::array<Value, 3>> reactions;
        Value reaction = is_pending ? heap_.field(promise, promise_reactions) : 0;
        while (heap_.is(reaction, type_.reaction) && reactions.size() < most_objects) {
            const Value first = heap_.field(reaction, 8);
            const Address next = first == 0 || heap_.is(first, type_.reaction) ? 8 : 16;
            reactions.push_back(heap_.field<std::array<Value, 3>>(reaction, next + 8));
            reaction = heap_.field(reaction, next);
        }
        Frames best;
        // The newest is first in the list.
        for (auto each = reactions.rbegin(); each != reactions.rend(); ++each) {
            const auto [on_error, on_result, derived] = *each;
            Frames handler = follow(heap_.is_function(on_result) ? on_result : on_error, depth);
            if (choose(best, std::move(handler) + follow(derived, depth))) break;
        }
        return best;
    }

    Frames follow_generator(Value generator, int depth) {
        // One that runs has a negative state, and an offset that is out of date.
        if (small_integer(heap_.field(generator, generator_state)) < 0) return {};
        const Value shared = functions_.shared_of(heap_.field(generator, generator_function));
        if (!functions_.has_script(shared)) return {};
        const Frame frame =
            functions_.frame_at_saved(shared, functions_.bytecode_of(shared),
                                      small_integer(heap_.field(generator, generator_offset)));
        return Frames{frame} + follow(promise_of_generator(heap_, generator), depth);
    }

    Frames follow_bound(Value function, int depth) {
        const Value arguments = heap_.field(function, bound_arguments);
        return best_of({heap_.field(function, bound_target), heap_.field(function, bound_this),
                        heap_.element(arguments, 0)},
                       depth);
    }

    Frames follow_function(Value function, int depth) {
        const Value shared = functions_.shared_of(function);
        if (!functions_.has_script(shared)) {
            auto state = builtin_state(heap_, function);
            // Promise.all's list of results is no link.
            std::erase_if(state, [&](Value it) { return heap_.is(it, type_.array); });
            return best_of(state, depth);
        }
        const Frame frame = functions_.frame_at_start(shared);
        const auto captured = functions_.captured(function);
        // The user's callback is the place, and only a promise that it can settle leads further.
        std::vector<Value> onward = is_library(frame) ? linked(captured) : std::vector<Value>{};
        for (const Named& variable : captured) {
            if (settles_promise(variable.value)) onward.push_back(variable.value);
        }
        // Node's own callbacks only pass results on, and change with the state of a stream.
        return (frame.runtime ? Frames{} : Frames{frame}) + best_of(onward, depth);
    }

    bool settles_promise(Value value) const {
        if (!heap_.is_function(value) || functions_.has_script(functions_.shared_of(value)))
            return false;
        const auto state = builtin_state(heap_, value);
        return !state.empty() && heap_.is(state.front(), type_.promise);
    }

    const Functions& functions_;
    const Heap& heap_;
    const decltype(Layout::type)& type_;
    std::unordered_set<Value> seen_;
};

}  // namespace

std::vector<Frame> waiting_for(const Functions& functions, Value source) {
    return Follower(functions).follow(source, 0);
}

Value promise_of_resumed(const Heap& heap, Value function) {
    const auto state = builtin_state(heap, function);
    if (state.empty() || !is_generator(heap, state.front())) return 0;
    return promise_of_generator(heap, state.front());
}

bool has_own_frame(const std::vector<Frame>& frames) {
    return !std::ranges::all_of(frames, is_library);
}

}  // namespace faultrun::stacks::node
