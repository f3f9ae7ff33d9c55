#include "faults/net/borrowed_sockets.hpp"

#include <linux/close_range.h>

#include <algorithm>

#include "faults/net/descriptor_passing.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/filter/fd_creation.hpp"

namespace faultrun::faults {

namespace {

bool closes(const Call& call, int fd) {
    if (call.is("close")) return fd == call.int_arg(0);
    if (!call.is("close_range")) return fd == call.int_arg(1) && fd != call.int_arg(0);
    const auto number = static_cast<unsigned>(fd);
    return (call.args[2] & CLOSE_RANGE_CLOEXEC) == 0 &&
           number >= static_cast<unsigned>(call.args[0]) &&
           number <= static_cast<unsigned>(call.args[1]);
}

}  // namespace

std::vector<int> BorrowedSockets::other_closing_calls() {
    return trace::syscalls_of({}, {"dup2", "dup3", "close_range"});
}

const sys::Fd* BorrowedSockets::borrow(const Held& socket) {
    const FileId id = socket.target.id;
    if (!sockets_.contains(id)) {
        sys::Fd copy = borrow_socket(world_, socket);
        if (!copy) return nullptr;
        sockets_[id] = std::move(copy);
    }
    open_.insert(id);
    return &sockets_[id];
}

void BorrowedSockets::release(FileId socket) {
    sockets_.erase(socket);
    open_.erase(socket);
}

// Another process's close may have started, and not yet be done.
bool BorrowedSockets::is_last_close(FileId socket) const {
    return std::ranges::all_of(holders_of(world_, socket), [&](const Held& held) {
        return std::ranges::any_of(closing_, [&](const auto& it) {
            return it.second.pid == held.holder.pid &&
                   std::ranges::count(it.second.targets, held.target.fd, &Target::fd) > 0;
        });
    });
}

bool BorrowedSockets::call_started(const Call& call) {
    // A program that has started another by exec may bind the address again.
    if (call.is("bind")) find_closed();
    if (open_.empty() || !trace::may_remove(call)) return false;
    std::vector<Target> targets =
        call.is("close") ? *call.targets : world_.descriptors(call.caller);
    std::erase_if(targets,
                  [&](const Target& it) { return !open_.contains(it.id) || !closes(call, it.fd); });
    if (targets.empty()) return false;
    closing_[call.id] = {call.caller.pid, targets};
    for (const Target& target : targets) {
        if (!is_last_close(target.id)) continue;
        world_.in_process(call.caller.pid,
                          [fd = target.fd](Remote& remote) { leave_epoll_lists(remote, fd); });
    }
    return true;
}

void BorrowedSockets::call_returned(const Call& call) {
    const auto closing = closing_.extract(call.id);
    if (!closing) return;
    for (const Target& target : closing.mapped().targets) {
        if (holders_of(world_, target.id).empty() && open_.erase(target.id) > 0) closed_(target.id);
    }
}

void BorrowedSockets::find_closed() {
    if (open_.empty()) return;
    std::set<FileId> gone = open_;
    for (const Held& held : held_descriptors(world_, Target::Type::socket))
        gone.erase(held.target.id);
    for (const FileId socket : gone) {
        open_.erase(socket);
        closed_(socket);
    }
}

}  // namespace faultrun::faults
