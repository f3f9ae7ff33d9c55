// A thread that leaves Java code saves its last frame in an "anchor". That frame keeps its callers'
// code and classes alive, so the walk needs no safepoint.

#include "stacks/runtimes/java/frame_walk.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stacks/runtimes/java/methods.hpp"

namespace faultrun::stacks::java {
namespace {

constexpr std::uint32_t max_java_threads = 65536;
constexpr int thread_searches = 4;
/// For each frame that is shown, how many stubs and hidden frames there may be.
constexpr std::size_t steps_per_frame = 16;

// Where an interpreted frame keeps things, in words below its frame pointer.
constexpr Address caller_sp_slot = 1;
constexpr Address method_slot = 3;
constexpr Address bytecode_slot = machine::hotspot_bytecode_slot;
constexpr Address locals_slot = bytecode_slot - 1;

struct Position {
    Address pc = 0;
    /// As the frame's own code left it, before an interpreted callee made room for its variables.
    Address sp = 0;
    /// Compiled code uses the register for other things.
    Address fp = 0;
};

/// The JavaThread on whose stack `sp` is, or 0. Its id would not do inside a pid namespace.
Address search_threads(const Vm& vm, Address sp) {
    const Address list = vm.get_fresh(vm.address_of("ThreadsSMRSupport::_java_thread_list"));
    if (list == 0) return 0;
    const auto count = vm.get_fresh<std::uint32_t>(list + vm.number("ThreadsList::_length"));
    const Address threads = vm.get_fresh(list + vm.number("ThreadsList::_threads"));
    for (Address i = 0; i < std::min(count, max_java_threads); ++i) {
        const Address thread = vm.get_fresh(threads + i * word);
        const Address base = vm.get_fresh(thread + vm.number("JavaThread::_stack_base"));
        if (sp < base && base - sp <= vm.get_fresh(thread + vm.number("JavaThread::_stack_size")))
            return thread;
    }
    return 0;
}

/// A thread that starts or ends replaces the list, so failure is believed only when it repeats.
Address find_java_thread(const Vm& vm, Address sp) {
    for (int attempt = 1;; ++attempt) {
        try {
            const Address thread = search_threads(vm, sp);
            if (thread != 0 || attempt == thread_searches) return thread;
        } catch (const Unreadable&) {
            if (attempt == thread_searches) throw;
        }
    }
}

class FrameWalk {
public:
    FrameWalk(const Vm& vm, Heap& heap, ClassOrigins& origins, const machine::Thread& thread,
              std::size_t max_depth)
        : vm_(vm), heap_(heap), origins_(origins), thread_(thread), max_depth_(max_depth) {}

    Stack run() {
        bool is_running = false;
        try {
            java_thread_ = find_java_thread(vm_, thread_.registers[machine::stack_pointer]);
            if (java_thread_ == 0) return {};
            auto first = anchored_at(java_thread_ + vm_.number("JavaThread::_anchor"));
            is_running =
                !first && vm_.field<std::uint32_t>(java_thread_, "JavaThread::_thread_state") ==
                              vm_.number("_thread_in_Java");
            follow(is_running ? leave_running_frame() : first);
        } catch (const Unreadable&) {
            // The registers of running code may describe half a frame, which only a whole walk
            // rules out.
            if (is_running)
                return {.note = "native frames only: the thread is between Java frames"};
            stack_.note = stack_.frames.empty()
                              ? "native frames only: Java's frames cannot be read"
                              : "the stack ends early: a Java frame cannot be read";
        }
        return std::move(stack_);
    }

private:
    void follow(std::optional<Position> at) {
        for (std::size_t steps = 0; at; ++steps) {
            if (stack_.frames.size() >= max_depth_ || steps == max_depth_ * steps_per_frame) {
                stack_.frames.resize(std::min(stack_.frames.size(), max_depth_));
                stack_.note =
                    fmt::format("only the innermost {} Java calls are shown", stack_.frames.size());
                return;
            }
            at = leave(*at);
        }
    }

    void add(const Activation& call) {
        if (is_finished_) return;
        Frame frame = frame_of(vm_, call, origins_);
        // What lies beyond is the carrier's.
        is_finished_ = frame.function == "jdk.internal.vm.Continuation.enter";
        if (!is_finished_ && !is_hidden(vm_, call.method))
            stack_.frames.push_back(std::move(frame));
    }

    Address return_address(Address sp) const {
        return vm_.get(sp - word) & ~thread_.signature_bits;
    }

    std::optional<Position> anchored_at(Address anchor) const {
        const Address sp = vm_.field(anchor, "JavaFrameAnchor::_last_Java_sp");
        if (sp == 0) return std::nullopt;
        const Address pc = vm_.field(anchor, "JavaFrameAnchor::_last_Java_pc");
        return Position{pc != 0 ? pc : return_address(sp), sp,
                        vm_.field(anchor, "JavaFrameAnchor::_last_Java_fp")};
    }

    /// Lines are recorded only for calls and safepoints, so the innermost frame gets none.
    std::optional<Position> leave_running_frame() {
        const Position at{thread_.registers[machine::program_counter],
                          thread_.registers[machine::stack_pointer],
                          thread_.registers[machine::frame_pointer]};
        if (is_in_interpreter(vm_, at.pc)) {
            add({vm_.get(at.fp - method_slot * word)});
            return leave_interpreted(at);
        }
        const auto blob = find_blob(vm_, at.pc);
        if (!blob || blob->kind != CodeBlob::Kind::compiled_method) throw Unreadable{};
        add({method_of(vm_, *blob)});
        return leave_compiled(at, *blob);
    }

    /// Adds the frame's calls, and gives its caller's frame.
    std::optional<Position> leave(const Position& at) {
        if (at.pc == vm_.global("StubRoutines::_call_stub_return_address")) {
            // Native code called Java here. It may itself have been called from Java.
            const Address wrapper = vm_.get(at.fp - machine::hotspot_call_wrapper_slot * word);
            return anchored_at(wrapper + vm_.number("JavaCallWrapper::_anchor"));
        }
        if (is_in_interpreter(vm_, at.pc)) {
            const Address method = vm_.get(at.fp - method_slot * word);
            const Address first =
                vm_.field(method, "Method::_constMethod") + vm_.number("ConstMethod");
            add({method, vm_.get(at.fp - bytecode_slot * word) - first});
            return leave_interpreted(at);
        }
        const auto blob = find_blob(vm_, at.pc);
        if (!blob) throw Unreadable{};
        switch (blob->kind) {
            case CodeBlob::Kind::compiled_method:
                for (const Activation& call : compiled_calls(vm_, *blob, at.pc, at.sp)) add(call);
                break;
            case CodeBlob::Kind::native_wrapper: add({method_of(vm_, *blob)}); break;
            case CodeBlob::Kind::shared_routines: return enter_frozen_frames();
            case CodeBlob::Kind::other: break;
        }
        return leave_compiled(at, *blob);
    }

    std::optional<Position> leave_interpreted(const Position& at) {
        if (is_finished_) return std::nullopt;
        const Address sp = at.fp + 2 * word;
        const Address caller_sp = vm_.get(at.fp - caller_sp_slot * word);
        if (chunk_ == 0) return Position{return_address(sp), caller_sp, vm_.get(at.fp)};
        const Address locals = at.fp + vm_.get(at.fp - locals_slot * word) * word;
        if (locals + word >= chunk_end_) return enter_chunk(heap_.reference(chunk_, "parent"));
        Position caller = frozen_at(sp);
        caller.sp = at.fp + caller_sp * word;
        return caller;
    }

    std::optional<Position> leave_compiled(const Position& at, const CodeBlob& blob) {
        if (is_finished_) return std::nullopt;
        if (blob.frame_size == 0) throw Unreadable{};
        const Address sp = at.sp + blob.frame_size;
        if (chunk_ == 0) return Position{return_address(sp), sp, vm_.get(sp - 2 * word)};
        if (sp + 2 * word >= chunk_end_) return enter_chunk(heap_.reference(chunk_, "parent"));
        return frozen_at(sp);
    }

    /// A virtual thread that has waited gets its frames back from the heap a few at a time. The
    /// outermost of those on the stack returns to the routine that fetches more.
    std::optional<Position> enter_frozen_frames() {
        if (chunk_ != 0) throw Unreadable{};
        const Address virtual_thread =
            heap_.held_at(java_thread_ + vm_.number("JavaThread::_vthread"));
        return enter_chunk(heap_.reference(heap_.reference(virtual_thread, "cont"), "tail"));
    }

    /// The first frame in a list of StackChunks, whose words follow their fields.
    Position enter_chunk(Address chunk) {
        const auto words = [&](std::string_view name) {
            return heap_.value<std::uint32_t>(chunk, name) * word;
        };
        for (std::size_t i = 0; i < max_depth_; ++i, chunk = heap_.reference(chunk, "parent")) {
            const Address klass = heap_.class_of(chunk);
            const Address start =
                chunk + vm_.field<std::uint32_t>(klass, "Klass::_layout_helper") / word * word;
            const Address end = heap_.offset_of(klass, "bottom") ? words("bottom")
                                                                 : words("size") - words("argsize");
            if (words("sp") >= end) continue;
            chunk_ = chunk;
            chunk_end_ = start + end;
            return frozen_at(start + words("sp"));
        }
        throw Unreadable{};
    }

    /// A chunk can move, so its pointers to itself are distances in words.
    Position frozen_at(Address sp) const {
        const Address link = sp - 2 * word;
        return {return_address(sp), sp, link + vm_.get(link) * word};
    }

    const Vm& vm_;
    Heap& heap_;
    ClassOrigins& origins_;
    const machine::Thread& thread_;
    std::size_t max_depth_;

    Address java_thread_ = 0;
    /// The chunk that the walk is in, or 0 on the thread's stack.
    Address chunk_ = 0;
    Address chunk_end_ = 0;
    bool is_finished_ = false;
    Stack stack_;
};

}  // namespace

Stack walk_java(const Vm& vm, Heap& heap, ClassOrigins& origins, const machine::Thread& thread,
                std::size_t max_depth) {
    return FrameWalk(vm, heap, origins, thread, max_depth).run();
}

}  // namespace faultrun::stacks::java
