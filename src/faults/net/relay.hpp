// Carries data between the two halves of connections that pass through the tracer:
//
//   program <--> [program's end | Relay | peer's end] <--> real peer
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "faults/engine/trace_types.hpp"
#include "sys/fd.hpp"

namespace faultrun::faults {

struct RelayConditions {
    Duration latency{};  ///< Of all that the peer does: its data, its close and its reset.
    bool holds_in = false;
    bool holds_out = false;
};

class Relay {
public:
    using Key = std::uint64_t;

    explicit Relay(World& world) : world_(world) {}

    const RelayConditions& conditions() const { return conditions_; }
    /// What is on its way keeps its time.
    void set(const RelayConditions& conditions);

    /// With `has_arrived`, what waits to be read is passed on at once, whatever the conditions.
    Key add(sys::Fd peer_end, bool has_arrived);
    /// Completes a connection. Without a socket, it resets the peer.
    void attach(Key key, sys::Fd program_end);

    /// Null once the connection is over.
    const sys::Fd* peer_end(Key key) const;
    /// Whether something from the peer is not yet due, and the peer has since fallen still.
    bool holds_answer(Key key) const;
    /// Whether something from a peer is not yet due, or a connection is not yet complete.
    bool has_late_data() const;

    /// The program has ended. Passes on what it sent, until nothing has moved for `patience`.
    void flush(Duration patience);
    void reset_all();

private:
    struct Piece {
        enum class Kind : std::uint8_t { data, end_of_data, close, reset };
        Kind kind;
        Time due;
        std::string bytes;
        std::vector<sys::Fd> rights;
    };
    struct End {
        sys::Fd socket;
        std::deque<Piece> queue;  ///< To be sent on `socket`.
        std::size_t queued = 0;
        int error = 0;
        Time last_read;  ///< In real time.
        bool is_read_out = false;
        bool is_gone = false;
        bool drops = false;  ///< Its incoming packets are being dropped.
    };
    struct Link {
        End program;
        End peer;
        bool keeps_messages = false;
        bool is_over = false;
        Time wake = Time::max();
    };

    void watch(Key key, const sys::Fd& socket);
    void pump_ready(Duration patience);
    void drop_packets(Link& link) const;
    bool take(const Link& link, End& from, End& to, Time due);
    bool give(Link& link, End& to);
    bool pump(Key key);
    void wake_at(Key key, Link& link, Time time);
    void remove(Key key);

    World& world_;
    RelayConditions conditions_;
    sys::Fd epoll_;
    std::map<Key, Link> links_;
    Key last_key_ = 0;
    std::size_t queued_ = 0;
    std::string room_;
};

}  // namespace faultrun::faults
