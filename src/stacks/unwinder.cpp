#include "stacks/unwinder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <unordered_map>

#include "stacks/current_test.hpp"
#include "stacks/native/address_space.hpp"
#include "stacks/native/machine.hpp"
#include "stacks/runtimes/go_requester.hpp"
#include "stacks/runtimes/goroutines.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t max_depth = 512;
constexpr std::size_t max_task_stacks = 1024;

void add_note(Stack& stack, const std::string& note) {
    if (note.empty()) return;
    stack.note += stack.note.empty() ? note : "; " + note;
}

/// The interpreters whose code is on the stack. A walk that broke off or met generated code may
/// not have come as far, and then the libraries' names have to do.
std::vector<Loaded> find_interpreters(const NativeWalk& walk, ProcessView& process) {
    std::vector<Loaded> found;
    const auto consider = [&](const Loaded& loaded) {
        if (loaded.module && loaded.module->runtime() &&
            std::ranges::find(found, loaded.module, &Loaded::module) == found.end()) {
            found.push_back(loaded);
        }
    };
    for (const auto& call : walk.calls) consider(call.in);
    if (!found.empty()) return found;
    const auto is_generated = [](const NativeCall& call) { return !call.in.module; };
    const bool is_unsure = !walk.note.empty() || std::ranges::any_of(walk.calls, is_generated);
    for (const auto& loaded : process.named_like_runtimes()) consider(loaded);
    std::erase_if(found, [&](const Loaded& it) {
        return !is_unsure && !it.module->runtime()->has_threads_elsewhere();
    });
    return found;
}

machine::Thread with_calls(machine::Thread thread, const NativeWalk& walk) {
    thread.calls.reserve(walk.calls.size());
    for (const auto& call : walk.calls) {
        thread.calls.push_back(
            {call.address, call.registers, call.in.module != nullptr, call.has_unwind_table});
    }
    return thread;
}

struct Interpreted {
    Stack stack;
    bool was_released = false;
};

Interpreted interpreted_stack(const std::vector<Loaded>& interpreters,
                              const machine::Thread& thread, Memory& memory) {
    Stack result;
    for (const auto& loaded : interpreters) {
        const Runtime& runtime = *loaded.module->runtime();
        auto stack = runtime.stack(memory, loaded.bias, thread, max_depth);
        const bool was_released =
            !stack.frames.empty() && runtime.was_released(memory, loaded.bias);
        if (!result.frames.empty()) {
            // Java that Python has called was once known by Python's frames.
            if (was_released) result.released_frames = std::move(stack.frames);
        } else if (stack.frames.empty()) {
            add_note(result, stack.note);
        } else {
            result = std::move(stack);
            if (was_released) return {std::move(result), true};
        }
    }
    return {result};
}

void append_native_frames(const NativeWalk& walk, std::vector<Frame>& frames,
                          decltype(&Module::frames_at) look_up = &Module::frames_at) {
    for (const auto& call : walk.calls) {
        if (!call.in.module) {
            frames.emplace_back();
            continue;
        }
        const auto& found = (*call.in.module.*look_up)(call.address - call.in.bias);
        frames.insert(frames.end(), found.begin(), found.end());
    }
}

void drop_runtime_on_top(std::vector<Frame>& frames) {
    const auto own = std::ranges::find(frames, false, &Frame::runtime);
    if (own != frames.end()) frames.erase(frames.begin(), own);
}

std::vector<Frame> released_native_frames(NativeWalk walk) {
    walk.calls.resize(walk.released_calls.value_or(walk.calls.size()));
    std::vector<Frame> frames;
    append_native_frames(walk, frames, &Module::released_frames_at);
    drop_runtime_on_top(frames);
    return frames;
}

void count_task(Stack stack, std::vector<WaitingTasks>& found) {
    if (stack.frames.empty()) return;
    const auto same = std::ranges::find_if(
        found, [&](const WaitingTasks& it) { return it.stack.frames == stack.frames; });
    if (same != found.end()) {
        ++same->count;
    } else if (found.size() < max_task_stacks) {
        found.push_back({.count = 1, .stack = std::move(stack)});
    }
}

bool is_go_scheduler(const Frame& frame) {
    return frame.function.starts_with("runtime.");
}

void count_goroutines(const Loaded& go, ProcessView& process, Memory& memory,
                      std::vector<WaitingTasks>& found) {
    const auto goroutines = idle_goroutines(*go.module->go_file(), go.bias, memory, max_tasks);
    for (const machine::Thread& thread : goroutines) {
        Stack stack;
        append_native_frames(walk_native(thread, process, memory, max_task_depth), stack.frames);
        // One that has ended or only waits for its turn is not parked, and the runtime has some
        // of its own.
        if (!stack.frames.empty() && stack.frames.front().function == "runtime.gopark" &&
            !std::ranges::all_of(stack.frames, is_go_scheduler))
            count_task(std::move(stack), found);
    }
    if (goroutines.size() == max_tasks && !found.empty())
        add_note(found.back().stack, fmt::format("only {} goroutines were read", max_tasks));
}

/// A thread during one stop, with its native calls. Throws if it is not stopped.
struct StoppedThread {
    StoppedThread(pid_t tid, AddressSpace& space, ModuleCache& modules)
        : thread(machine::read_thread(tid)),
          // By thread id: the process's own id reaches no memory once the main thread has exited.
          memory(tid),
          process(tid, memory, space, modules),
          walk(walk_native(thread, process, memory, max_depth)) {}

    machine::Thread thread;
    Memory memory;
    ProcessView process;
    NativeWalk walk;
};

/// A worker may get to its call while the main thread is stopped in the one that woke it. Nothing
/// waits for the result then, but the main thread's stack shows whose work it is.
std::vector<Frame> frames_of_hand_over(pid_t pid, const Loaded& interpreter,
                                       const machine::Thread& worker, AddressSpace& space,
                                       ModuleCache& modules) try {
    StoppedThread main(pid, space, modules);
    return interpreter.module->runtime()->handing_over(main.memory, interpreter.bias,
                                                       with_calls(main.thread, main.walk), worker);
} catch (const std::exception&) {
    return {};
}

}  // namespace

struct Unwinder::State {
    ModuleCache modules;
    std::unordered_map<pid_t, AddressSpace> spaces;
};

Unwinder::State& Unwinder::state() {
    if (!state_) state_ = std::make_unique<State>();
    return *state_;
}

Unwinder::Unwinder() noexcept = default;
Unwinder::~Unwinder() = default;

Stack Unwinder::stack(pid_t pid, pid_t tid, Detail detail) noexcept {
    try {
        auto [thread, memory, process, walk] =
            StoppedThread(tid, state().spaces[pid], state().modules);
        const std::vector<Loaded> interpreters = find_interpreters(walk, process);
        thread = with_calls(thread, walk);
        auto [stack, was_released] = interpreted_stack(interpreters, thread, memory);
        for (const Loaded& it : interpreters) {
            if (tid == pid || own_frame(stack) != nullptr ||
                !it.module->runtime()->has_threads_elsewhere())
                continue;
            auto frames =
                frames_of_hand_over(pid, it, thread, state().spaces[pid], state().modules);
            if (!frames.empty()) stack.frames = std::move(frames);
        }
        const bool is_interpreted = !stack.frames.empty();
        if (detail == Detail::leading) stack.test = current_test(tid, stack, walk, memory);
        if (detail == Detail::leading && was_released) return stack;

        if (detail == Detail::leading && stack.released_frames.empty())
            stack.released_frames = released_native_frames(walk);
        if (detail == Detail::leading && is_interpreted) return stack;

        append_native_frames(walk, stack.frames);
        if (detail == Detail::leading) drop_runtime_on_top(stack.frames);
        if (stack.released_frames == stack.frames) stack.released_frames.clear();
        if (stack.frames.empty() || stack.frames.back().function != goroutine_end) {
            add_note(stack, walk.note);
        } else if (detail == Detail::leading) {
            const auto requester = go_requester_frames(walk, process, memory);
            if (!requester.empty() && stack.released_frames.empty())
                stack.released_frames = stack.frames;
            stack.frames.insert(stack.frames.end(), requester.begin(), requester.end());
        }
        return stack;
    } catch (const std::exception& error) {
        return {.note = fmt::format("no stack: {}", error.what())};
    }
}

std::vector<WaitingTasks> Unwinder::tasks(pid_t pid, const std::vector<pid_t>& threads) noexcept {
    std::vector<WaitingTasks> found;
    bool has_read_goroutines = false;
    for (const pid_t tid : threads) {
        try {
            auto [thread, memory, process, walk] =
                StoppedThread(tid, state().spaces[pid], state().modules);
            const machine::Thread walked = with_calls(thread, walk);
            for (const Loaded& loaded : find_interpreters(walk, process)) {
                for (Stack& stack : loaded.module->runtime()->tasks(memory, loaded.bias, walked))
                    count_task(std::move(stack), found);
            }
            for (const NativeCall& call : walk.calls) {
                if (has_read_goroutines || !call.in.module || !call.in.module->go_file()) continue;
                has_read_goroutines = true;
                count_goroutines(call.in, process, memory, found);
            }
        } catch (const std::exception&) {
            continue;  // The thread's own stack has a note that says why.
        }
    }
    return found;
}

std::optional<bool> Unwinder::is_users_class(pid_t pid, pid_t tid, std::string_view name) noexcept {
    try {
        auto [thread, memory, process, walk] =
            StoppedThread(tid, state().spaces[pid], state().modules);
        for (const Loaded& loaded : find_interpreters(walk, process)) {
            if (const auto known =
                    loaded.module->runtime()->is_users_class(memory, loaded.bias, name))
                return known;
        }
        return std::nullopt;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

void Unwinder::forget(pid_t pid) noexcept {
    if (state_) state_->spaces.erase(pid);
}

}  // namespace faultrun::stacks
