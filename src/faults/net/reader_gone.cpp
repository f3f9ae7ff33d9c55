// `reader-gone`: the pipe really loses its readers, so the kernel does the rest.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <set>

#include "faults/engine/fault_handler.hpp"
#include "sys/fd.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::faults {

namespace {

// Makes the non-blocking pipe `to` as large and as full as `from`, which poll and FIONREAD show.
void copy_fill(Remote& remote, int from, int to) {
    const long size = remote.call(SYS_fcntl, from, F_GETPIPE_SZ);
    remote.call(SYS_fcntl, to, F_SETPIPE_SZ, size);
    const auto add = [&](long count) {
        if (count > 0) remote.call(SYS_write, to, remote.put_bytes(std::string(count, 'x')), count);
    };
    const auto is_full = [&](int fd) {
        return (trace::poll_now(remote, fd, POLLOUT) & POLLOUT) == 0;
    };
    add(trace::queued_bytes(remote, from, FIONREAD));
    // Room is counted in pages, which the old pipe may have used only in part.
    if (is_full(from) && !is_full(to)) add(size);
}

// Puts one end of a new pipe, whose other end is closed, in the place of `fd`.
FileId replace_with_ended_pipe(Remote& remote, int fd, int end) {
    const int blocking = proc::fd_info(remote.tid(), fd).flags & O_NONBLOCK;
    const std::uint64_t address = remote.put(std::array<int, 2>{});
    trace::checked(remote.call(SYS_pipe2, address, O_CLOEXEC | O_NONBLOCK),
                   "reader-gone cannot make a pipe inside the program");
    const auto ends = remote.get<std::array<int, 2>>(address);
    if (end == 1) copy_fill(remote, fd, ends[1]);
    remote.call(SYS_fcntl, ends.at(end), F_SETFL, blocking);
    remote.call(SYS_close, ends.at(1 - end));
    trace::replace_descriptor(remote, fd, ends.at(end));
    remote.call(SYS_close, ends.at(end));
    return trace::describe_path(proc::fd_path(remote.tid(), fd)).id;
}

class ReaderGone final : public FaultHandler {
public:
    using FaultHandler::FaultHandler;

    Plan lasting_plan() const override {
        return {
            .interests = {{trace::Interest::Among::pipes, trace::syscalls_of({Family::write}),
                           [this](const Target& target) { return ended_.contains(target.id); }}}};
    }

    bool counts(const Call& /*call*/, const Target* target) const override {
        return target != nullptr && target->type == Target::Type::pipe &&
               !ended_.contains(target->id);
    }

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        // Whoever holds a FIFO open for both is its own reader.
        if (target->fd >= 0 && access_mode(call.caller, target->fd) == O_RDWR) return std::nullopt;
        context_.world.pause();
        // A FIFO that is only now being opened has no reader to lose yet.
        if (target->fd < 0 && !is_open(*target)) return std::nullopt;
        end_pipes({*target});
        return Firing{};
    }

    bool begin() override {
        context_.world.pause();
        std::vector<Target> pipes;
        for (const Held& held : selected_descriptors(Target::Type::pipe)) {
            if (held.target.stream != 0) pipes.push_back(held.target);
        }
        end_pipes(pipes);
        return !pipes.empty();
    }

    Decision govern(const Call& call) override {
        return {.wants_result = writes_to_ended_pipe(call)};
    }

    Amended amend(const Call& call, long result) override {
        // A FIFO has found a new reader, which it can lose in turn.
        if (result > 0 && !call.restarted && writes_to_ended_pipe(call)) {
            ended_.erase(call.target()->id);
        }
        if (result != -EPIPE || !writes_to_ended_pipe(call)) return {result};
        return {result, call.target(), result_of(call, result)};
    }

private:
    bool is_open(const Target& pipe) const {
        return std::ranges::any_of(held_descriptors(context_.world, Target::Type::pipe),
                                   [&](const Held& held) { return held.target.id == pipe.id; });
    }

    bool writes_to_ended_pipe(const Call& call) const {
        return !ended_.empty() && call.syscall->family == Family::write &&
               call.target() != nullptr && ended_.contains(call.target()->id);
    }

    void end_pipes(const std::vector<Target>& pipes) {
        std::set<FileId> ids;
        for (const Target& pipe : pipes) {
            if (!ids.insert(pipe.id).second) continue;
            if (pipe.drained) context_.host.stop_draining(pipe.id);
            context_.host.event_began(context_.fault, &pipe);
            context_.host.caused_signal(SIGPIPE);
            ended_.insert(pipe.id);
        }
        auto ends = held_descriptors(context_.world, Target::Type::pipe);
        std::erase_if(ends, [&](const Held& held) { return !ids.contains(held.target.id); });
        const auto each = [&](int mode, const std::function<void(Remote&, int)>& job) {
            for (const Held& held : ends) {
                if (access_mode(held.holder, held.target.fd) != mode) continue;
                context_.world.in_process(
                    held.holder.pid, [job, fd = held.target.fd](auto& remote) { job(remote, fd); });
            }
        };
        each(O_RDONLY, [](Remote& remote, int fd) { replace_with_ended_pipe(remote, fd, 0); });
        // A reader outside the program is out of reach, so the writers get a pipe that has none.
        each(O_WRONLY, [this](Remote& remote, int fd) {
            if ((trace::poll_now(remote, fd, 0) & POLLERR) != 0) return;
            const auto name = sys::read_link(proc::fd_path(remote.tid(), fd)).value_or("");
            if (name.starts_with('/')) {
                context_.host.notice(
                    context_.shown(name) +
                    " has a reader outside the program, which faultrun cannot close: the "
                    "open descriptors lost it, but opening the FIFO again finds it there");
            }
            ended_.insert(replace_with_ended_pipe(remote, fd, 1));
        });
    }

    std::set<FileId> ended_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::ReaderGone& /*spec*/, const Context& context) {
    return std::make_unique<ReaderGone>(context);
}

}  // namespace faultrun::faults
