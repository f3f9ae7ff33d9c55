// Messages between the processes that make one run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sys/fd.hpp"

namespace faultrun::run {

struct Message {
    enum class Kind : std::uint8_t {
        // To a tracer, or to a service's keeper.
        answered,  ///< The `ready` check has passed.
        stop,
        // To a tracer.
        output,  ///< `text` is a piece of the workload's stream `value`.
        stuck,   ///< `value` says whether the workload is stuck now.
        checks,  ///< They are about to run. The answer is `paused`.
        // To a service's keeper.
        signal,  ///< `value`
        revive,
        report_ready,  ///< The answer is `ready`, once that is so.
        /// The answer is `settled`, once the service is neither ending nor starting.
        report_settled,
        // To a tracer, from a service's keeper: `value` is its id if the service is suspended.
        settled,
        // To the run's own process. From a tracer, `value` is the launch's deadline.
        ready,
        paused,
        nothing,  ///< Every reader passes over it.
    };
    static constexpr std::size_t longest_text = 16384;

    Kind kind;
    std::int64_t value = 0;
    std::string text;
};

/// A queue that one process reads. Any process that was forked after it was made can send to it.
class Channel {
public:
    Channel();

    /// Waits while the queue is full. The message is dropped if no process can read it any more.
    void send(const Message& message) const;
    /// Also waits, for a second at most, until the reader has come back for the next message.
    void deliver(const Message& message) const;
    /// Does not wait.
    std::optional<Message> receive() const;
    /// Readable when a message is there.
    int fd() const { return reader_.get(); }
    /// For the process that made the channel, once it has forked the reader.
    void leave_reading() { reader_.reset(); }

private:
    sys::Fd reader_;
    sys::Fd writer_;
};

}  // namespace faultrun::run
