// Finds the JavaScript objects of libuv's requests and handles. Node wraps each of those in a C++
// object, which holds the JavaScript one.
#pragma once

#include "stacks/native/machine.hpp"
#include "stacks/runtimes/node/heap.hpp"

namespace faultrun::stacks::node {

/// The wrap of the request that a thread of libuv's pool is carrying out, or 0.
Address request_under_way(Memory& memory, const machine::Thread& thread);
/// Whether the thread is still in the call that makes that request.
bool is_making(const machine::Thread& thread, Address request);

/// The wrap of the socket or pipe on which the event loop is making a system call, or 0.
Address stream_in_use(Memory& memory, const machine::Thread& thread);

/// The wraps of the requests and handles that keep the thread's event loop from ending.
std::vector<Address> pending_wraps(const Heap& heap, const machine::Thread& thread);

/// What receives the result of a wrap's work, or 0.
Value receiver_of(const Heap& heap, Address wrap);

}  // namespace faultrun::stacks::node
