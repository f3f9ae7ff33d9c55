// What faults need from the run that they are part of.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "faults/engine/trace_types.hpp"
#include "model/call_result.hpp"

namespace faultrun::faults {

class Host {
public:
    virtual ~Host() = default;

    /// A call counted for a fault.
    virtual void matched(std::size_t fault, const Caller& caller, const Target* target) = 0;
    /// A fault hit a call, whose thread is stopped.
    /// `nth` is the call's number among those that matched, or 0 if it only met a lasting event.
    virtual void injected(std::size_t fault, const Call& call, const Target* target,
                          const CallResult& result, std::uint64_t nth) = 0;
    /// `place` is null for an event that begins on its fault's `path`, `address` or `local`.
    virtual void event_began(std::size_t fault, const Target* place) = 0;
    virtual void event_ended(std::size_t fault) = 0;
    /// A fault sent this signal, or made the kernel raise it.
    virtual void caused_signal(int signal) = 0;
    /// A call or store met an event's path while the event lasted. An injection is such a call.
    virtual void touched(std::size_t /*fault*/) {}
    /// An event that began at a call has changed nothing yet, not even for that call.
    virtual void untouched(std::size_t /*fault*/) {}
    /// Something that the reader of the report should know.
    virtual void notice(const std::string& text) = 0;
    /// The same, for something that the real event would have changed and the fault could not. The
    /// run can then be no pass.
    virtual void cannot_imitate(const std::string& text) { notice(text); }

    /// The lineage of the process whose end is the program's: the first, unless it is a server
    /// that has daemonised.
    virtual std::string main_process() const { return "1"; }
    /// Whether the service is known to be used through sockets.
    virtual bool service_listens(const std::string& /*name*/) const { return false; }
    /// Sends the signal to one of the scenario's services.
    virtual void signal_service(const std::string& /*name*/, int /*signal*/) {}
    /// Continues that service if it is stopped, and starts it again if it has ended.
    virtual void revive_service(const std::string& /*name*/) {}

    /// The power goes now, so nothing that is printed later has been seen.
    virtual void cut_power() {}

    /// Closes faultrun's end of a pipe that it drains.
    virtual void stop_draining(FileId pipe) = 0;
    /// Whether a frame of the stopped thread has a function or file that matches.
    virtual bool stack_matches(const Caller& thread, std::string_view glob) = 0;
};

}  // namespace faultrun::faults
