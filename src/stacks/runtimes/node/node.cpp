// Reads JavaScript frames out of Node's memory.

#include <fmt/core.h>

#include <algorithm>

#include "stacks/runtimes/node/call_stack.hpp"
#include "stacks/runtimes/node/continuations.hpp"
#include "stacks/runtimes/node/requests.hpp"
#include "stacks/runtimes/node/running_threads.hpp"
#include "stacks/runtimes/runtime.hpp"

namespace faultrun::stacks::node {
namespace {

using namespace std::chrono_literals;

constexpr int most_readings = 6;

class Node final : public Runtime {
public:
    explicit Node(const Symbols& symbols) : symbols_(symbols) {}

    bool has_threads_elsewhere() const override { return true; }

    Stack stack(Memory& memory, Address bias, const machine::Thread& thread,
                std::size_t max_depth) const override {
        const Layout* layout = layout_in(memory, bias);
        if (layout == nullptr) {
            return {.note = fmt::format("native frames only: this Node, with V8 {}, is not "
                                        "supported (only Node {})",
                                        symbols_.v8_version(memory, bias), supported_versions)};
        }
        const Address request = request_under_way(memory, thread);
        Stack result{.frames = request != 0 ? request_frames(memory.tid(), *layout, request)
                                            : loop_frames(Heap(memory, *layout), thread)};
        if (result.frames.size() > max_depth) result.frames.resize(max_depth);
        if (!result.frames.empty() &&
            std::max(result.frames.size(), thread.calls.size()) >= max_depth)
            result.note = fmt::format("only the innermost {} JavaScript calls are shown",
                                      result.frames.size());
        return result;
    }

    std::vector<Frame> handing_over(Memory& memory, Address bias, const machine::Thread& caller,
                                    const machine::Thread& worker) const override {
        const Layout* layout = layout_in(memory, bias);
        const Address request = request_under_way(memory, worker);
        if (layout == nullptr || request == 0 || !is_making(caller, request)) return {};
        return loop_frames(Heap(memory, *layout), caller);
    }

    std::vector<Stack> tasks(Memory& memory, Address bias,
                             const machine::Thread& thread) const override {
        const Layout* layout = layout_in(memory, bias);
        if (layout == nullptr) return {};
        const Heap heap(memory, *layout);
        const Functions functions(heap, lines_);
        // A thread that is in JavaScript is not waiting for its requests.
        if (!read_call_stack(functions, thread).frames.empty()) return {};
        std::vector<Stack> found;
        for (const Address wrap : pending_wraps(heap, thread)) {
            auto frames = waiting_for(functions, receiver_of(heap, wrap));
            if (frames.size() > max_task_depth) frames.resize(max_task_depth);
            if (!frames.empty()) found.push_back({.frames = std::move(frames)});
        }
        return found;
    }

private:
    /// Null unless the version is supported.
    const Layout* layout_in(Memory& memory, Address bias) const {
        if (!layout_ || !layout_->wraps) layout_ = symbols_.read(memory, bias);
        return layout_ ? &*layout_ : nullptr;
    }

    /// The thread is the one that runs JavaScript, so no object moves while it is stopped.
    std::vector<Frame> loop_frames(const Heap& heap, const machine::Thread& thread) const {
        const Functions functions(heap, lines_);
        auto [frames, receiver] = read_call_stack(functions, thread);
        std::vector<Frame> waiting = waiting_for(functions, receiver);
        if (!has_own_frame(frames) && !has_own_frame(waiting)) {
            if (const Address stream = stream_in_use(heap.memory(), thread))
                waiting = waiting_for(functions, receiver_of(heap, stream));
        }
        frames.insert(frames.end(), waiting.begin(), waiting.end());
        return frames;
    }

    /// The thread that made the request runs on. It may have yet to reach its `await`, and its
    /// garbage collector moves objects, so a reading counts only if the next is the same.
    std::vector<Frame> request_frames(pid_t tid, const Layout& layout, Address request) const {
        const auto read = [&] {
            Memory memory(tid);
            const Heap heap(memory, layout);
            return waiting_for(Functions(heap, lines_), receiver_of(heap, request));
        };
        let_run(tid, Threads::main, 2ms);
        std::vector<Frame> last = read();
        if (!has_own_frame(last)) let_run(tid, Threads::all, 20ms);
        for (int i = 1; i < most_readings; ++i) {
            std::vector<Frame> frames = read();
            if (frames == last) return frames;
            last = std::move(frames);
        }
        return {};
    }

    LayoutSymbols symbols_;
    mutable std::optional<Layout> layout_;
    mutable LineCache lines_;
};

bool is_node_name(std::string_view name) {
    return name == "node" || name == "nodejs" || name.starts_with("libnode.so");
}

std::unique_ptr<Runtime> find_node(const Symbols& symbols) {
    return LayoutSymbols::are_in(symbols) ? std::make_unique<Node>(symbols) : nullptr;
}

}  // namespace
}  // namespace faultrun::stacks::node

const faultrun::stacks::RuntimeKind faultrun::stacks::nodejs{node::is_node_name, node::find_node};
