#include "faults/net/datagrams.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>

#include "faults/net/loopback.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/packet_drop.hpp"
#include "trace/decode/address.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

namespace {

constexpr std::size_t largest_datagram = 65527;
constexpr Duration refusal_patience = std::chrono::milliseconds(50);

void send_now(const sys::Fd& socket, const std::string& address, const std::string& bytes) {
    ::sendto(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT,
             address.empty() ? nullptr : reinterpret_cast<const sockaddr*>(address.data()),
             static_cast<socklen_t>(address.size()));
}

// A socket has one filter, so ours would take the place of the program's.
bool has_filter(const sys::Fd& socket) {
    socklen_t length = 0;
    return ::getsockopt(socket.get(), SOL_SOCKET, SO_GET_FILTER, nullptr, &length) < 0 ||
           length > 0;
}

}  // namespace

// It is empty for a call that the kernel is to refuse, and for a transfer.
std::vector<Datagrams::Datagram> Datagrams::datagrams_of(const Call& call) {
    if (call.syscall->buffer == sys::Buffer::transfer) return {};
    const bool is_batch = call.syscall->buffer == sys::Buffer::messages;
    std::vector<Datagram> all;
    for (int i = 0; i < (is_batch ? std::min(call.int_arg(2), IOV_MAX) : 1); ++i) {
        Call one = call;
        if (is_batch) {
            // An mmsghdr begins with a msghdr.
            one.syscall = sys::find_syscall("sendmsg");
            one.args[1] += i * sizeof(mmsghdr);
        }
        const std::uint64_t size = trace::requested_bytes(one);
        if (size > largest_datagram) break;
        Datagram datagram{trace::named_address(one).bytes};
        trace::read_written(one, size, [&](std::string_view part) { datagram.bytes += part; });
        if (datagram.bytes.size() < size) break;
        all.push_back(std::move(datagram));
    }
    return all;
}

bool Datagrams::filter(FileId socket, const std::string& sender) {
    State& state = sockets_[socket];
    if (fate_ == Fate::late) return true;
    const bool is_new =
        !context_.matcher.selector().address.empty() && state.senders.insert(sender).second;
    if (state.is_filtered && !is_new) return true;
    if (!state.is_filtered && has_filter(borrowed_.at(socket))) return false;
    const bool is_done = drop_datagrams(borrowed_.at(socket), state.senders);
    state.is_filtered = state.is_filtered || is_done;
    return is_done;
}

bool Datagrams::cover(const Held& socket) {
    const sys::Fd* own = borrowed_.borrow(socket);
    return own != nullptr && filter(socket.target.id, remote_address(*own));
}

// One datagram goes to a port that nobody reads, and the kernel's answer leaves the error behind.
void Datagrams::refuse(const sys::Fd& socket) {
    const std::string peer = remote_address(socket);
    const auto port = bind_loopback(peer, SOCK_DGRAM);
    if (!port) return;
    start_connecting(port->socket, port->address);
    start_connecting(socket, port->address);
    send_now(socket, "", "");
    poll_events(socket, 0, refusal_patience);
    start_connecting(socket, peer);
}

void Datagrams::delay(FileId socket, Datagram datagram) {
    context_.host.notice(
        "peer-slow held back the UDP datagrams that the program sent, and so the replies to them: "
        "what a peer sends unasked is on time");
    sockets_[socket].late.push_back(std::move(datagram));
    context_.world.at(context_.world.now() + latency_, [this, socket] { send_first(socket); });
}

void Datagrams::send_first(FileId socket) {
    const auto found = sockets_.find(socket);
    if (found == sockets_.end() || found->second.late.empty()) return;
    std::deque<Datagram>& late = found->second.late;
    send_now(borrowed_.at(socket), late.front().address, late.front().bytes);
    late.pop_front();
}

Decision Datagrams::send(const Call& call, const Held& socket) {
    const FileId id = socket.target.id;
    const sys::Fd* own = borrowed_.borrow(socket);
    std::vector<Datagram> all = datagrams_of(call);
    if (all.empty()) return {};
    const std::string peer = own != nullptr ? remote_address(*own) : "";
    if (own == nullptr || !filter(id, all[0].address.empty() ? peer : all[0].address)) {
        context_.host.cannot_imitate("faultrun could not drop what comes in on a UDP socket");
        if (own == nullptr) return {};
    }
    if (fate_ == Fate::delivered || (all[0].address.empty() && peer.empty())) return {};
    if (const int error = get_option(*own, SOL_SOCKET, SO_ERROR).value_or(0); error != 0)
        return {trace::Return{-error}};

    const bool is_batch = call.syscall->buffer == sys::Buffer::messages;
    // A batch ends where its address changes, and the caller sends the rest again.
    all.erase(std::ranges::find_if(all, [&](auto& it) { return it.address != all[0].address; }),
              all.end());
    const std::size_t result = is_batch ? all.size() : all[0].bytes.size();
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (is_batch) {
            trace::poke(call.caller.tid,
                        call.args[1] + i * sizeof(mmsghdr) + offsetof(mmsghdr, msg_len),
                        static_cast<unsigned>(all[i].bytes.size()));
        }
        if (fate_ == Fate::late) delay(id, std::move(all[i]));
    }
    // The kernel tells only a connected socket of a refusal.
    if (fate_ == Fate::refused && !peer.empty()) refuse(*own);
    return {trace::Return{static_cast<long>(result)}};
}

void Datagrams::release(FileId socket) {
    if (const auto found = sockets_.find(socket); found != sockets_.end()) {
        while (!found->second.late.empty()) send_first(socket);
        if (found->second.is_filtered) accept_datagrams(borrowed_.at(socket));
        sockets_.erase(found);
    }
    borrowed_.release(socket);
}

bool Datagrams::has_late_data() const {
    return std::ranges::any_of(sockets_, [](const auto& it) { return !it.second.late.empty(); });
}

void Datagrams::end() {
    // What is late keeps its time.
    if (fate_ != Fate::late) finish();
}

void Datagrams::finish() {
    while (!sockets_.empty()) release(sockets_.begin()->first);
}

}  // namespace faultrun::faults
