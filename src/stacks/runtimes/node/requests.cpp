// libuv keeps no note of what a thread is working on. But a function that needs an object after a
// call keeps its address in a register, and each kind of object can be told by its contents.

#include "stacks/runtimes/node/requests.hpp"

#include <algorithm>
#include <array>

#include "stacks/runtimes/runtime.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks::node {
namespace {

// These are part of libuv's ABI. Requests and handles begin with the address of their wrap.
constexpr Address request_type = 8;
constexpr int file_request = 6;
constexpr Address file_request_kind = 64;
constexpr Address file_request_loop = 72;
constexpr Address file_request_work = 336;
constexpr Address file_request_size = 440;
constexpr std::array lookup_requests{8, 9};
constexpr Address lookup_request_loop = 64;
constexpr Address lookup_request_work = 72;
constexpr Address handle_type = 16;
constexpr Address handle_flags = 88;
constexpr std::array stream_handles{7, 12, 14};  // Pipe, TCP and terminal.
constexpr Address stream_watcher = 136;
constexpr Address stream_fd = 184;

struct Link {
    Address first = 0;
    Address second = 0;
};

struct Work {
    /// Null once the work is done.
    Address function = 0;
    Address when_done = 0;
    Address loop = 0;
    Link queue;
};

Address word_at(Memory& memory, Address address) {
    return memory.get(address).value_or(0);
}

/// The values that a function has in the registers that calls preserve.
std::vector<Address> kept_by(const machine::Caller& call) {
    std::vector<Address> values;
    values.reserve(machine::preserved_registers.size());
    for (const int number : machine::preserved_registers) values.push_back(call.registers[number]);
    return values;
}

/// `running` is an address in the function that the pool's loop has called.
Address wrap_of_work(Memory& memory, Address address, Address running) {
    constexpr Address longest_function = 16 << 10;
    const Work work = memory.get<Work>(address).value_or(Work{});
    // libuv links work to itself while it is under way.
    const Address itself = address + offsetof(Work, queue);
    if (work.queue.first != itself || running - work.function > longest_function) return 0;
    const Address file = address - file_request_work;
    if (memory.get<int>(file + request_type) == file_request &&
        word_at(memory, file + file_request_loop) == work.loop)
        return word_at(memory, file);
    const Address lookup = address - lookup_request_work;
    if (sys::contains(lookup_requests, memory.get<int>(lookup + request_type).value_or(0)) &&
        word_at(memory, lookup + lookup_request_loop) == work.loop)
        return word_at(memory, lookup);
    return 0;
}

/// The members of one of Node's circular lists, or nothing if `head` is not the head of one.
std::optional<std::vector<Address>> list_at(Memory& memory, Address head) {
    std::vector<Address> members;
    for (Address at = head; members.size() < max_tasks;) {
        const Address next = memory.get<Link>(at).value_or(Link{}).second;
        if (word_at(memory, next) != at) return std::nullopt;
        if (next == head) break;
        members.push_back(at = next);
    }
    return members;
}

bool keeps_loop_alive(Memory& memory, Address handle, Address wrap) {
    constexpr unsigned active_and_referenced = 4 | 8;
    const unsigned flags = memory.get<unsigned>(handle + handle_flags).value_or(0);
    return word_at(memory, handle) == wrap && (~flags & active_and_referenced) == 0;
}

}  // namespace

Address request_under_way(Memory& memory, const machine::Thread& thread) {
    // Only the C library's start of a thread is outside the pool's loop.
    constexpr std::size_t outermost_calls = 4;
    const auto& calls = thread.calls;
    for (std::size_t i = calls.size(); i-- > 1 && i + outermost_calls >= calls.size();) {
        for (const Address value : kept_by(calls[i])) {
            for (const Address work : {value, value - offsetof(Work, queue)}) {
                if (const Address wrap = wrap_of_work(memory, work, calls[i - 1].address))
                    return wrap;
            }
        }
    }
    return 0;
}

bool is_making(const machine::Thread& thread, Address request) {
    // Further out is JavaScript, whose registers may hold anything.
    const auto end = std::ranges::find(thread.calls, false, &machine::Caller::has_unwind_table);
    return std::any_of(thread.calls.begin(), end, [&](const machine::Caller& call) {
        return sys::contains(kept_by(call), request);
    });
}

Address stream_in_use(Memory& memory, const machine::Thread& thread) {
    constexpr std::size_t innermost_calls = 6;
    if (!machine::follows_syscall(thread.registers[machine::program_counter], memory)) return 0;
    const auto fd = static_cast<int>(thread.registers[machine::first_argument]);
    for (std::size_t i = 0; i < std::min(thread.calls.size(), innermost_calls); ++i) {
        for (const Address value : kept_by(thread.calls[i])) {
            for (const Address stream : {value, value - stream_watcher}) {
                if (memory.get<int>(stream + stream_fd) == fd &&
                    sys::contains(stream_handles,
                                  memory.get<int>(stream + handle_type).value_or(0)))
                    return word_at(memory, stream);
            }
        }
    }
    return 0;
}

std::vector<Address> pending_wraps(const Heap& heap, const machine::Thread& thread) {
    const auto& offsets = heap.layout().wraps;
    if (!offsets) return {};
    Memory& memory = heap.memory();
    for (const machine::Caller& call : thread.calls) {
        for (const Address environment : kept_by(call)) {
            const auto requests = list_at(memory, environment + offsets->requests);
            const auto handles = list_at(memory, environment + offsets->handles);
            if (!requests || !handles) continue;
            std::vector<Address> wraps;
            for (const Address link : *requests) wraps.push_back(link - offsets->request_link);
            for (const Address link : *handles) {
                const Address wrap = link - offsets->handle_link;
                if (keeps_loop_alive(memory, word_at(memory, link + sizeof(Link)), wrap))
                    wraps.push_back(wrap);
            }
            if (!wraps.empty()) return wraps;
        }
    }
    return {};
}

Value receiver_of(const Heap& heap, Address wrap) {
    const auto& offsets = heap.layout().wraps;
    if (!offsets) return 0;
    Memory& memory = heap.memory();
    const auto held_at = [&](Address handle) { return word_at(memory, word_at(memory, handle)); };
    // The wrap of FileHandle.close holds its promise itself, just after the request.
    const Address request = wrap + offsets->request_link + sizeof(Link) + sizeof(Address);
    if (word_at(memory, request) == wrap &&
        memory.get<int>(request + request_type) == file_request) {
        constexpr int closing = 2;
        const Value promise = held_at(request + file_request_size);
        if (memory.get<int>(request + file_request_kind) == closing &&
            heap.is(promise, heap.layout().type.promise))
            return promise;
    }
    return held_at(wrap + offsets->object);
}

}  // namespace faultrun::stacks::node
