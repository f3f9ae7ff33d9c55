// CPython as a Runtime: which version it is, and a thread's frames.

#include <fmt/core.h>

#include <array>
#include <string_view>

#include "stacks/native/symbols.hpp"
#include "stacks/runtimes/python_reader.hpp"
#include "stacks/runtimes/python_tasks.hpp"
#include "stacks/runtimes/runtime.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

/// multiprocessing starts its servers and workers with `python -c`, and that line is not the
/// user's.
void disown_launch_command(Stack& stack) {
    if (stack.frames.size() < 2 || stack.frames.back().file != "<string>") return;
    const Frame& called = stack.frames[stack.frames.size() - 2];
    if (!called.runtime || !sys::contains(called.file, "/multiprocessing/") ||
        (called.function != "main" && called.function != "spawn_main"))
        return;
    stack.released_frames = stack.frames;
    stack.frames.back().runtime = true;
}

Stack read_python_stack(PythonReader reader, Address thread, std::size_t max_depth) {
    Stack result;
    try {
        auto frame = reader.find_thread(thread).frame;
        for (std::size_t depth = 0; frame != 0 && depth < max_depth; ++depth) {
            if (auto found = reader.read_frame(frame)) result.frames.push_back(std::move(*found));
            frame = reader.get(frame + reader.layout().frame.previous);
        }
        if (frame != 0) {
            result.note =
                fmt::format("only the innermost {} Python calls are shown", result.frames.size());
        }
    } catch (const PythonReader::Damaged&) {
        result.note = result.frames.empty() ? "native frames only: Python's frames cannot be read"
                                            : "the stack ends early: a Python frame cannot be read";
    }
    disown_launch_command(result);
    return result;
}

class CPython final : public Runtime {
public:
    // Extension modules need these symbols, so stripping keeps them.
    explicit CPython(const Symbols& symbols)
        : runtime_(symbols.address_of("_PyRuntime")),
          version_(symbols.address_of("Py_Version")),
          is_too_old_(!runtime_ || !symbols.address_of("Py_NewRef")) {}

    bool owns_function(std::string_view name) const override {
        return name.starts_with("Py") || name.starts_with("_Py");
    }

    bool was_released(Memory& memory, Address bias) const override {
        const auto found = layout(memory, bias);
        return found && found->minor <= 13 && !found->free_threaded;
    }

    Stack stack(Memory& memory, Address bias, const machine::Thread& thread,
                std::size_t max_depth) const override {
        if (const auto found = layout(memory, bias))
            return read_python_stack({memory, *found, *runtime_ + bias}, thread.pointer, max_depth);
        if (is_too_old_)
            return {.note = "native frames only: a Python older than 3.10 is not supported"};
        const auto [major, minor] = version(memory, bias);
        return {.note = fmt::format("native frames only: Python {}.{} is not supported, since the "
                                    "offsets that it publishes have an unknown form",
                                    major, minor)};
    }

    std::vector<Stack> tasks(Memory& memory, Address bias,
                             const machine::Thread& thread) const override {
        const auto found = layout(memory, bias);
        if (!found) return {};
        return asyncio_tasks({memory, *found, *runtime_ + bias}, memory.tid(), thread.pointer);
    }

private:
    std::pair<int, int> version(Memory& memory, Address bias) const {
        if (!version_) return {3, 10};
        const auto number = memory.get<std::uint32_t>(*version_ + bias).value_or(0);
        return {number >> 24, (number >> 16) & 0xff};
    }

    std::optional<PythonLayout> layout(Memory& memory, Address bias) const {
        if (is_too_old_) return std::nullopt;
        if (layout_) return layout_;
        const auto [major, minor] = version(memory, bias);
        if (major != 3) return std::nullopt;
        layout_ = python_layout(minor);
        std::array<std::uint64_t, published_words> words{};
        if (!layout_ && memory.read(*runtime_ + bias, words.data(), sizeof words))
            layout_ = published_python_layout(words);
        return layout_;
    }

    std::optional<Address> runtime_;  // From 3.7 on.
    std::optional<Address> version_;  // From 3.11 on.
    bool is_too_old_;
    mutable std::optional<PythonLayout> layout_;  // It is the same in every process.
};

bool is_python_name(std::string_view name) {
    if (name.starts_with("libpython2") || name.starts_with("libpython3")) return true;
    return name == "python" || name.starts_with("python2") || name.starts_with("python3");
}

std::unique_ptr<Runtime> find_python(const Symbols& symbols) {
    return symbols.address_of("PyEval_EvalCode") ? std::make_unique<CPython>(symbols) : nullptr;
}

}  // namespace

const RuntimeKind cpython{is_python_name, find_python};

}  // namespace faultrun::stacks
