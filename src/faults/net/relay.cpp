#include "faults/net/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "faults/net/descriptor_passing.hpp"
#include "faults/net/own_socket.hpp"
#include "faults/net/packet_drop.hpp"

namespace faultrun::faults {

namespace {

// It holds the largest message that a Unix socket takes by default.
constexpr std::size_t piece_limit = 256 << 10;
// Any connection may have a little on its way. What is late gets a whole TCP window, while memory
// allows.
constexpr std::size_t small_window = 16 << 10;
constexpr std::size_t large_window = 4 << 20;
constexpr std::size_t memory_limit = 16 << 20;
// The program's calls wait while the relay works.
constexpr int rounds_in_a_row = 32;

// The program's own socket has taken over its timers and its thresholds.
void make_plain(const sys::Fd& socket) {
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 0);
    set_option(socket, SOL_SOCKET, SO_LINGER, linger{});
    set_option(socket, SOL_SOCKET, SO_RCVLOWAT, 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
    set_option(socket, IPPROTO_TCP, TCP_CORK, 0);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

}  // namespace

void Relay::set(const RelayConditions& conditions) {
    // What has come by now gets the time that it was due to have.
    if (epoll_) pump_ready({});
    conditions_ = conditions;
    for (auto next = links_.begin(); next != links_.end();) {
        auto& [key, link] = *next++;
        drop_packets(link);
        pump(key);
    }
}

// Where the kernel allows it, nothing is acknowledged either, so that TCP's timers run.
void Relay::drop_packets(Link& link) const {
    const auto apply = [](End& end, bool drops) {
        if (!end.socket || std::exchange(end.drops, drops) == drops) return;
        drops ? static_cast<void>(drop_incoming(end.socket)) : accept_incoming(end.socket);
    };
    apply(link.peer, conditions_.holds_in);
    apply(link.program, conditions_.holds_out);
}

void Relay::watch(Key key, const sys::Fd& socket) {
    if (!epoll_) {
        epoll_.reset(::epoll_create1(EPOLL_CLOEXEC));
        room_.resize(piece_limit);
        world_.on_readable(epoll_.get(), [this] {
            pump_ready({});
            return true;
        });
    }
    make_plain(socket);
    epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.u64 = key}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.get(), &event) < 0)
        sys::throw_errno("cannot relay a connection");
}

Relay::Key Relay::add(sys::Fd peer_end, bool has_arrived) {
    const Key key = ++last_key_;
    Link& link = links_[key];
    link.keeps_messages = get_option(peer_end, SOL_SOCKET, SO_TYPE) == SOCK_SEQPACKET;
    watch(key, peer_end);
    link.peer.socket = std::move(peer_end);
    while (has_arrived && take(link, link.peer, link.program, world_.now())) {
    }
    return key;
}

void Relay::attach(Key key, sys::Fd program_end) {
    const auto found = links_.find(key);
    if (found == links_.end()) return;
    Link& link = found->second;
    if (!program_end) {
        reset_on_close(link.peer.socket);
        return remove(key);
    }
    watch(key, program_end);
    link.program.socket = std::move(program_end);
    pump(key);
    if (links_.contains(key)) drop_packets(link);
}

// Returns whether anything came of it.
bool Relay::take(const Link& link, End& from, End& to, Time due) {
    using enum Piece::Kind;
    if (!from.socket || from.is_gone) return false;
    if (from.is_read_out) {
        const int events = poll_events(from.socket, 0);
        if (events == 0) return false;
        from.is_gone = true;
        to.queue.push_back({from.error != 0 || (events & POLLERR) != 0 ? reset : close, due});
        return true;
    }
    const bool may_be_late = &to == &link.program && queued_ < memory_limit;
    if (to.queued >= (may_be_late ? large_window : small_window)) return false;
    Piece piece{data, due};
    const ssize_t count = receive_message(from.socket, room_, piece.rights);
    if (count == -EAGAIN) return false;
    from.last_read = Clock::now();
    if (count > 0 ||
        (count == 0 && link.keeps_messages && poll_events(from.socket, POLLRDHUP) == 0)) {
        piece.bytes = room_.substr(0, count);
        to.queued += count;
        queued_ += count;
        to.queue.push_back(std::move(piece));
        return true;
    }
    if (count < 0) from.error = static_cast<int>(-count);
    from.is_read_out = true;
    // EPIPE is that of a reset that followed an orderly close.
    if (from.error == 0 || from.error == EPIPE) to.queue.push_back({end_of_data, due});
    return true;
}

bool Relay::give(Link& link, End& to) {
    using enum Piece::Kind;
    if (link.is_over || !to.socket || to.queue.empty() || to.queue.front().due > world_.now())
        return false;
    Piece& piece = to.queue.front();
    if (piece.kind == data) {
        const ssize_t count = send_message(to.socket, piece.bytes, piece.rights);
        if (count == -EAGAIN) return false;
        if (count < 0 && to.error == 0) to.error = static_cast<int>(-count);
        const std::size_t done = count < 0 ? piece.bytes.size() : count;
        to.queued -= done;
        queued_ -= done;
        piece.bytes.erase(0, done);
        piece.rights.clear();
        if (!piece.bytes.empty()) return true;
    }
    if (piece.kind == end_of_data) ::shutdown(to.socket.get(), SHUT_WR);
    if (piece.kind == reset) reset_on_close(to.socket);
    link.is_over = piece.kind == reset || piece.kind == close;
    to.queue.pop_front();
    return true;
}

// Returns whether anything moved.
bool Relay::pump(Key key) {
    const auto found = links_.find(key);
    if (found == links_.end()) return false;
    Link& link = found->second;
    int round = 0;
    for (; round < rounds_in_a_row && !link.is_over; ++round) {
        const Time now = world_.now();
        bool moved = !conditions_.holds_out && take(link, link.program, link.peer, now);
        moved |= give(link, link.peer);
        moved |=
            !conditions_.holds_in && take(link, link.peer, link.program, now + conditions_.latency);
        moved |= give(link, link.program);
        if (moved) continue;
        // A piece that was due, and stays, waits for room or for its socket.
        if (const auto& queue = link.program.queue; !queue.empty() && queue.front().due > now)
            wake_at(key, link, queue.front().due);
        return round > 0;
    }
    link.is_over ? remove(key) : wake_at(key, link, world_.now());
    return true;
}

void Relay::wake_at(Key key, Link& link, Time time) {
    if (time >= link.wake) return;
    link.wake = time;
    world_.at(time, [this, key, time] {
        const auto found = links_.find(key);
        if (found == links_.end() || found->second.wake != time) return;
        found->second.wake = Time::max();
        pump(key);
    });
}

void Relay::pump_ready(Duration patience) {
    std::array<epoll_event, 64> events{};
    const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(),
                                   static_cast<int>(patience / std::chrono::milliseconds(1)));
    for (int i = 0; i < count; ++i) pump(events.at(i).data.u64);
}

void Relay::remove(Key key) {
    Link& link = links_.at(key);
    queued_ -= link.program.queued + link.peer.queued;
    if (link.peer.drops) accept_incoming(link.peer.socket);
    // Another process may still have the peer's end, which would then stay on the list.
    ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, link.peer.socket.get(), nullptr);
    links_.erase(key);
}

const sys::Fd* Relay::peer_end(Key key) const {
    const auto found = links_.find(key);
    return found != links_.end() ? &found->second.peer.socket : nullptr;
}

// An answer often comes in several pieces.
bool Relay::holds_answer(Key key) const {
    constexpr Duration between_pieces = std::chrono::milliseconds(50);
    const auto found = links_.find(key);
    if (found == links_.end()) return false;
    const Link& link = found->second;
    return !link.program.queue.empty() && link.program.queue.front().due > world_.now() &&
           Clock::now() - link.peer.last_read >= between_pieces;
}

bool Relay::has_late_data() const {
    return std::ranges::any_of(links_, [now = world_.now()](const auto& it) {
        const End& program = it.second.program;
        return !program.socket || (!program.queue.empty() && program.queue.back().due > now);
    });
}

void Relay::flush(Duration patience) {
    set({});
    // The program is gone, so this wait is in real time.
    for (Time limit = Clock::now() + patience; Clock::now() < limit;) {
        std::vector<Key> sending;
        for (const auto& [key, link] : links_) {
            if (link.program.socket && (!link.program.is_read_out || !link.peer.queue.empty()))
                sending.push_back(key);
        }
        if (sending.empty()) break;
        if (std::ranges::count_if(sending, [this](Key key) { return pump(key); }) > 0) {
            limit = Clock::now() + patience;
        } else {
            pump_ready(std::chrono::milliseconds(10));
        }
    }
    while (!links_.empty()) remove(links_.begin()->first);
}

void Relay::reset_all() {
    while (!links_.empty()) attach(links_.begin()->first, {});
}

}  // namespace faultrun::faults
