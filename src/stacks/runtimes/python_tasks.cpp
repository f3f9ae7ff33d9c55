#include "stacks/runtimes/python_tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "stacks/runtimes/python_task_list.hpp"
#include "stacks/runtimes/runtime.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t most_calls_above_loop = 512;
constexpr Address locals_searched = 8;
constexpr Address largest_task = 512;

/// The innermost of a thread's frames that runs an event loop, or 0. A loop that is not written in
/// Python, such as uvloop's, shows only asyncio.run.
Address find_loop_frame(PythonReader& reader, Address frame) {
    for (std::size_t depth = 0; frame != 0 && depth < most_calls_above_loop; ++depth) {
        if (const auto found = reader.read_frame(frame)) {
            // A forked worker still has its parent's frames and tasks, but does not run them.
            if (frames_since_fork({.frames = {*found}}).empty()) return 0;
            if (found->file.ends_with("/asyncio/runners.py") ||
                (found->file.ends_with("/asyncio/base_events.py") &&
                 found->function == "run_forever"))
                return frame;
        }
        frame = reader.get(frame + reader.layout().frame.previous);
    }
    return 0;
}

/// Those of `tasks` whose loop the frame runs. It holds that loop, or its main task, in a variable.
std::vector<Address> tasks_of_loop(PythonReader& reader, Address frame,
                                   std::vector<Address> tasks) {
    const auto loop_of = [&](Address task) {
        return reader.get(task + reader.layout().object.header);
    };
    std::vector<Address> loops;
    for (Address i = 0; i < locals_searched; ++i) {
        const Address local =
            reader.object_in(frame + reader.layout().frame.localsplus + i * sizeof(Address));
        if (local != 0) loops.push_back(sys::contains(tasks, local) ? loop_of(local) : local);
    }
    std::erase_if(tasks, [&](Address task) { return !sys::contains(loops, loop_of(task)); });
    return tasks;
}

/// The coroutine or generator that awaiting the object runs, or 0.
Address generator_behind(PythonReader& reader, Address object) {
    const auto is_one_of = [&](std::initializer_list<std::string_view> types) {
        return std::ranges::any_of(types, [&](auto type) { return reader.has_type(object, type); });
    };
    for (int wrappers = 0; wrappers < 3; ++wrappers) {
        if (is_one_of({"coroutine", "generator", "async_generator"})) return object;
        if (!is_one_of({"async_generator_asend", "async_generator_athrow", "coroutine_wrapper",
                        "anext_awaitable"}))
            break;
        object = reader.get(object + reader.layout().object.header);
    }
    return 0;
}

/// Which field holds a task's coroutine changes with the version, but no other holds one.
Address coroutine_of(PythonReader& reader, Address task) {
    const auto& object = reader.layout().object;
    // tp_basicsize follows tp_name.
    const Address size =
        reader.get(reader.get(task + object.ob_type) + object.tp_name + sizeof(Address));
    for (Address at = object.header; at < std::min(size, largest_task); at += sizeof(Address)) {
        if (const Address found = generator_behind(reader, reader.get(task + at))) return found;
    }
    return 0;
}

/// 0 if the generator has not begun, is running or has ended.
Address suspended_frame(PythonReader& reader, Address generator) {
    const PythonLayout& layout = reader.layout();
    Address frame = generator + layout.generator.frame;
    if (layout.minor == 10) frame = reader.get(frame);
    if (frame == 0) return 0;
    const auto state = reader.get<std::int8_t>((layout.minor == 10 ? frame : generator) +
                                               layout.generator.frame_state);
    const bool is_suspended = layout.minor >= 15   ? state >= 1 && state <= 3
                              : layout.minor >= 13 ? state == -2 || state == -1
                                                   : state == -1;
    return is_suspended ? frame : 0;
}

/// What a suspended frame awaits is on top of its stack of values, or beneath an empty slot.
Address awaited_by(PythonReader& reader, Address frame) {
    constexpr int value_stack_in_3_10 = 64;
    const PythonLayout& layout = reader.layout();
    Address end = 0;
    if (layout.minor >= 14) {
        end = reader.get(frame + layout.frame.stack_top);
    } else {
        end = layout.minor == 10 ? reader.get(frame + value_stack_in_3_10)
                                 : frame + layout.frame.localsplus;
        end += reader.get<std::uint32_t>(frame + layout.frame.stack_top) * sizeof(Address);
    }
    const Address top = reader.object_in(end - sizeof(Address));
    return top != 0 || layout.minor < 15 ? top : reader.object_in(end - 2 * sizeof(Address));
}

Stack stack_of_task(PythonReader& reader, Address task) {
    Stack stack;
    Address generator = coroutine_of(reader, task);
    for (std::size_t depth = 0; generator != 0; ++depth) {
        const Address frame = suspended_frame(reader, generator);
        if (frame == 0) break;
        if (depth == max_task_depth) {
            stack.note = fmt::format("only the outermost {} calls of a task are shown", depth);
            break;
        }
        if (auto found = reader.read_frame(frame)) stack.frames.push_back(std::move(*found));
        generator = generator_behind(reader, awaited_by(reader, frame));
    }
    std::ranges::reverse(stack.frames);
    return stack;
}

bool is_earlier_in_source(const Stack& one, const Stack& other) {
    const auto place = [](const Frame& it) { return std::tie(it.file, it.line); };
    return std::ranges::lexicographical_compare(one.frames, other.frames, {}, place, place);
}

}  // namespace

std::vector<Stack> asyncio_tasks(PythonReader reader, pid_t tid, Address thread) {
    std::vector<Stack> stacks;
    try {
        const auto [interpreter, innermost] = reader.find_thread(thread);
        const Address frame = find_loop_frame(reader, innermost);
        if (frame == 0 || reader.layout().generator.frame == 0) return {};
        auto all = reader.layout().minor >= 14 ? tasks_in_lists(reader, interpreter, tid)
                                               : tasks_in_weak_set(reader, frame);
        for (const Address task : tasks_of_loop(reader, frame, std::move(all))) {
            if (stacks.size() == max_tasks) break;
            Stack stack = stack_of_task(reader, task);
            if (!stack.frames.empty()) stacks.push_back(std::move(stack));
        }
    } catch (const PythonReader::Damaged&) {
        return {};
    }
    std::ranges::sort(stacks, is_earlier_in_source);
    if (stacks.size() == max_tasks)
        stacks.front().note = fmt::format("only {} of asyncio's tasks were read", max_tasks);
    return stacks;
}

}  // namespace faultrun::stacks
