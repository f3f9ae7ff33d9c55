#include "stacks/unwinder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <unordered_map>

#include "stacks/native/address_space.hpp"
#include "stacks/native/machine.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t max_depth = 512;

void add_note(Stack& stack, const std::string& note) {
    if (note.empty()) return;
    stack.note += stack.note.empty() ? note : "; " + note;
}

/// The interpreters whose code is on the stack. A walk that broke off may not have come as far,
/// and then the libraries' names have to do.
std::vector<Loaded> find_interpreters(const NativeWalk& walk, ProcessView& process) {
    std::vector<Loaded> found;
    const auto consider = [&](const Loaded& loaded) {
        if (loaded.module && loaded.module->runtime() &&
            std::ranges::find(found, loaded.module, &Loaded::module) == found.end()) {
            found.push_back(loaded);
        }
    };
    for (const auto& call : walk.calls) consider(call.in);
    if (found.empty() && !walk.note.empty()) {
        for (const auto& loaded : process.named_like_runtimes()) consider(loaded);
    }
    return found;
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
        if (!stack.frames.empty())
            return {std::move(stack), runtime.was_released(memory, loaded.bias)};
        add_note(result, stack.note);
    }
    return {result};
}

void append_native_frames(const NativeWalk& walk, std::vector<Frame>& frames) {
    for (const auto& call : walk.calls) {
        if (!call.in.module) {
            frames.emplace_back();
            continue;
        }
        const auto& found = call.in.module->frames_at(call.address - call.in.bias);
        frames.insert(frames.end(), found.begin(), found.end());
    }
}

void drop_runtime_on_top(std::vector<Frame>& frames) {
    const auto own = std::ranges::find(frames, false, &Frame::runtime);
    if (own != frames.end()) frames.erase(frames.begin(), own);
}

}  // namespace

struct Unwinder::State {
    ModuleCache modules;
    std::unordered_map<pid_t, AddressSpace> spaces;
};

Unwinder::Unwinder() noexcept = default;
Unwinder::~Unwinder() = default;

Stack Unwinder::stack(pid_t pid, pid_t tid, Detail detail) noexcept {
    try {
        const auto thread = machine::read_thread(tid);
        if (!state_) state_ = std::make_unique<State>();
        // By thread id: the process's own id reaches no memory once the main thread has exited.
        Memory memory(tid);
        ProcessView process(tid, memory, state_->spaces[pid], state_->modules);

        const auto walk = walk_native(thread, process, memory, max_depth);
        auto [stack, was_released] =
            interpreted_stack(find_interpreters(walk, process), thread, memory);
        const bool is_interpreted = !stack.frames.empty();
        if (detail == Detail::leading && was_released) return stack;

        std::vector<Frame> native;
        append_native_frames(walk, native);
        if (detail == Detail::leading) drop_runtime_on_top(native);
        if (detail == Detail::leading && is_interpreted) {
            stack.released_frames = std::move(native);
            return stack;
        }
        stack.frames.insert(stack.frames.end(), native.begin(), native.end());
        add_note(stack, walk.note);
        return stack;
    } catch (const std::exception& error) {
        return {.note = fmt::format("no stack: {}", error.what())};
    }
}

std::vector<Stack> Unwinder::goroutines(pid_t pid, pid_t tid) noexcept {
    // The list is a slice of pointers to runtime.g, whose `sched` begins with the stack pointer
    // and the return address. It has been at this offset since Go 1.14 at least.
    constexpr Address saved_registers = 56;
    constexpr Address most = 1000;
    using Pair = std::array<Address, 2>;
    try {
        machine::Thread thread = machine::read_thread(tid);
        if (!state_) state_ = std::make_unique<State>();
        Memory memory(tid);
        ProcessView process(tid, memory, state_->spaces[pid], state_->modules);
        const auto code = process.code_at(thread.registers[machine::program_counter]);
        const auto list = code && code->module ? code->module->goroutine_list() : std::nullopt;
        if (!list) return {};
        const auto [first, count] = memory.get<Pair>(*list + code->bias).value_or(Pair{});
        std::vector<Stack> found;
        for (Address i = 0; i < std::min(count, most); ++i) {
            const Address goroutine = memory.get(first + i * sizeof(Address)).value_or(0);
            const auto [sp, pc] = memory.get<Pair>(goroutine + saved_registers).value_or(Pair{});
            if (sp == 0) continue;
            thread.registers = {};
            thread.registers[machine::stack_pointer] = sp;
            thread.registers[machine::program_counter] = pc - 1;
            append_native_frames(walk_native(thread, process, memory, max_depth),
                                 found.emplace_back().frames);
        }
        return found;
    } catch (const std::exception&) {
        return {};
    }
}

void Unwinder::forget(pid_t pid) noexcept {
    if (state_) state_->spaces.erase(pid);
}

}  // namespace faultrun::stacks
