// An errno, with what the kernel would do beside it.

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <ctime>
#include <set>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "faults/net/loopback.hpp"
#include "sys/names.hpp"
#include "trace/core/descriptors.hpp"

namespace faultrun::faults {

namespace {

// Errors that come back from the network, after a non-blocking connect has returned.
bool comes_late(int error) {
    return error == ECONNREFUSED || error == ECONNRESET || error == ETIMEDOUT ||
           error == EHOSTUNREACH || error == EHOSTDOWN || error == ENETUNREACH;
}

std::string_view kind_text(const Target& target) {
    if (target.type == Target::Type::pipe) return "a pipe";
    return target.type == Target::Type::socket ? "this kind of socket" : "this kind of descriptor";
}

std::string obstacle_text(Obstacle obstacle, const Target* target) {
    switch (obstacle) {
        case Obstacle::call: return "the kernel never gives that error to this call";
        case Obstacle::descriptor:
            return fmt::format("the kernel does not give it that error on {}", kind_text(*target));
        case Obstacle::never_waits: return "the call is told not to wait";
        case Obstacle::always_waits: return "the call blocks and has no timeout, so it would wait";
        case Obstacle::invalid: break;
    }
    return "the call is empty or invalid, so the kernel would have answered it sooner";
}

void store_remainder(const Call& call, sys::Arg wanted) {
    const std::uint64_t place = call.args[wanted + 1];
    const auto time = trace::peek<timespec>(call.caller.tid, call.args[wanted]);
    if (time && place != 0) trace::poke(call.caller.tid, place, *time);
}

void clear_revents(const Call& call) {
    const int count = std::clamp(call.int_arg(1), 0, trace::list_limit);
    std::uint64_t place = call.args[0] + offsetof(pollfd, revents);
    for (const pollfd& entry : trace::peek_array<pollfd>(call.caller.tid, call.args[0], count)) {
        if (entry.revents != 0) trace::poke(call.caller.tid, place, short{0});
        place += sizeof entry;
    }
}

void clear_child_info(const Call& call) {
    auto info = trace::peek<siginfo_t>(call.caller.tid, call.args[2]);
    if (!info) return;
    info->si_signo = info->si_errno = info->si_code = info->si_pid = info->si_status = 0;
    info->si_uid = 0;
    trace::poke(call.caller.tid, call.args[2], *info);
}

// Stores in the caller's memory what the kernel does when a wait fails as soon as it has begun.
// No time has passed, so a timeout that the kernel counts down in place is right as it is.
void write_back_after_wait(int error, const Call& call) {
    if (call.is("waitid")) return clear_child_info(call);
    if (error != EINTR) return;
    if (call.is("nanosleep")) {
        store_remainder(call, 0);
    } else if (call.is("clock_nanosleep") && (call.int_arg(1) & TIMER_ABSTIME) == 0) {
        store_remainder(call, 2);
    } else if (call.syscall->waits == sys::Waits::poll) {
        clear_revents(call);
    }
}

class Error final : public FaultHandler {
public:
    Error(const model::Errno& spec, const Context& context)
        : FaultHandler(context),
          error_(spec.error),
          is_named_(context.matcher.names_call_or_descriptor()) {}

    Plan lasting_plan() const override {
        if (!comes_late(error_) || error_ == ECONNREFUSED ||
            !context_.matcher.selects_syscall(*sys::find_syscall("connect"))) {
            return {};
        }
        return {
            .interests = {{trace::Interest::Among::sockets,
                           trace::syscalls_of({Family::read, Family::write}, {"getsockopt"}),
                           [this](const Target& target) { return refused_.contains(target.id); }}}};
    }

    bool counts(const Call& call, const Target* target) const override {
        if (is_named_) return true;
        const auto found = obstacle(call, target);
        return !found || (found == Obstacle::descriptor && context_.matcher.selector().kind);
    }

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        if (const auto found = obstacle(call, target)) warn(call, obstacle_text(*found, target));
        if (const auto result = start_connecting(call, target)) {
            ended_at_once_.insert(call.id);
            return Firing{trace::Return{*result}};
        }
        return Firing{action_for(call, target), CallFailure{error_}};
    }

    Decision govern(const Call& call) override {
        return {.wants_result = closing_.contains(call.id) || is_being_refused(call)};
    }

    Amended amend(const Call& call, long result) override {
        if (ended_at_once_.erase(call.id) > 0) return {.result = result, .no_change = true};
        if (closing_.erase(call.id) > 0 && result == 0) return {-error_};
        if (!is_being_refused(call)) return {result};
        if (result == -ECONNREFUSED) {
            refused_.erase(call.target()->id);
            return {-error_};
        }
        if (trace::reads_socket_error(call) && result == 0 &&
            trace::peek<int>(call.caller.tid, call.args[3]) == ECONNREFUSED) {
            refused_.erase(call.target()->id);
            trace::poke(call.caller.tid, call.args[3], error_);
        }
        return {result};
    }

private:
    // A transfer can fail on either side that the selectors point to.
    std::optional<Obstacle> obstacle(const Call& call, const Target* target) const {
        const auto found = obstacle_to(error_, call, target, context_.world);
        if (!found || call.syscall->source == sys::no_arg || target == nullptr) return found;
        const Target& source = call.targets->back();
        const bool source_can_fail = &source != target &&
                                     context_.matcher.selects_side(call, source) &&
                                     context_.matcher.selects_target(source) &&
                                     !obstacle_to(error_, call, &source, context_.world);
        return source_can_fail ? std::nullopt : found;
    }

    void warn(const Call& call, std::string_view reason) {
        context_.host.notice(fmt::format("{} was injected into {} as the scenario asks, though {}",
                                         sys::errno_name(error_), call.syscall->name, reason));
    }

    // A TCP connection goes on being made after these two errors, so the handshake is begun here.
    // Returns the call's own result if it ended with no wait for the error to cut short.
    std::optional<long> start_connecting(const Call& call, const Target* target) {
        if (!call.is("connect") || (error_ != EINTR && error_ != EINPROGRESS) ||
            target == nullptr || protocol_of(call, *target, context_.world) != Protocol::tcp) {
            return std::nullopt;
        }
        const long result = ask_caller(call, context_.world, [&](Remote& remote) {
            return trace::connect_now(remote, target->fd, call.args[1], call.args[2]);
        });
        if (result == -EINPROGRESS || result == -EALREADY) return std::nullopt;
        return result;
    }

    // A file system's EPIPE brings no signal. But a stream that is named by `fd` stands for the
    // pipe that it may be in another run.
    bool comes_with_sigpipe(const Call& call) {
        if (error_ != EPIPE || !raises_sigpipe(call, context_.world)) return false;
        if (call.target() == nullptr || !call.target()->is_file()) return true;
        if (!context_.matcher.selector().has_fd()) return false;
        warn(call, "the descriptor is a file or terminal, which would raise no SIGPIPE");
        return true;
    }

    trace::Action action_for(const Call& call, const Target* target) {
        if (call.syscall->family == Family::close) {
            // The descriptor is freed whatever close says.
            closing_.insert(call.id);
            return trace::Proceed{};
        }
        if (auto refusal = refuse_later(call, target)) return *refusal;
        // The descriptor is in truth still ready, so no new edge would come.
        if (error_ == EAGAIN && target != nullptr) rearm_edges(call, *target, context_.world);
        if (call.syscall->family == Family::wait) write_back_after_wait(error_, call);
        const bool raises = comes_with_sigpipe(call);
        if (raises) context_.host.caused_signal(SIGPIPE);
        return trace::Return{-error_, raises ? SIGPIPE : 0};
    }

    // Sends a non-blocking connect to a port that really refuses it, so that poll wakes up and
    // SO_ERROR has something to say.
    std::optional<trace::Rewrite> refuse_later(const Call& call, const Target* target) {
        if (!call.is("connect") || !comes_late(error_) || target == nullptr ||
            (proc::fd_info(call.caller.tid, target->fd).flags & O_NONBLOCK) == 0) {
            return std::nullopt;
        }
        if (protocol_of(call, *target, context_.world) != Protocol::tcp) return std::nullopt;
        const auto size = std::min<std::size_t>(call.int_arg(2), sizeof(sockaddr_storage));
        auto port = bind_loopback(trace::peek_bytes(call.caller.tid, call.args[1], size));
        if (!port || port->address.size() > size) return std::nullopt;
        refused_.insert(target->id);
        port_ = std::move(*port);
        return trace::Rewrite{call.args[1], port_.address};
    }

    bool is_being_refused(const Call& call) const {
        return !refused_.empty() && call.syscall->fd != sys::no_arg && call.target() != nullptr &&
               refused_.contains(call.target()->id);
    }

    int error_;
    bool is_named_;
    std::set<std::uint64_t> ended_at_once_;
    std::set<std::uint64_t> closing_;
    std::set<FileId> refused_;
    LoopbackPort port_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::Errno& spec, const Context& context) {
    return std::make_unique<Error>(spec, context);
}

}  // namespace faultrun::faults
