// `peer-reset` and `peer-closed`.

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "faults/calls/call_mode.hpp"
#include "faults/engine/fault_handler.hpp"
#include "faults/net/connection_ends.hpp"

namespace faultrun::faults {

namespace {

class PeerGone : public FaultHandler {
public:
    PeerGone(ConnectionEnd how, const Context& context) : FaultHandler(context), how_(how) {}

    Plan lasting_plan() const override {
        return {.interests = {{trace::Interest::Among::sockets, ConnectionEnds::watched_calls(),
                               [this](const Target& target) { return has(target.id); }}}};
    }

    bool counts(const Call& /*call*/, const Target* target) const override {
        return target != nullptr && target->type == Target::Type::socket && target->fd >= 0 &&
               !has(target->id);
    }

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        if (!is_connected(call.caller, *target)) return std::nullopt;
        context_.world.pause();
        ends_.end(call.caller.pid, *target, how_);
        return Firing{};
    }

    bool begin() override {
        context_.world.pause();
        for (const Held& held : selected_descriptors(Target::Type::socket))
            ends_.end(held.holder.pid, held.target, how_);
        return !ends_.empty();
    }

    Decision govern(const Call& call) override { return ends_.govern(call); }
    Amended amend(const Call& call, long result) override { return ends_.amend(call, result); }

protected:
    virtual bool has(FileId socket) const { return ends_.has(socket); }

    bool is_connected(const Caller& holder, const Target& socket) const {
        return ask_process(holder.pid, context_.world,
                           [&](Remote& remote) { return is_connection(remote, socket.fd); });
    }

    ConnectionEnds ends_{context_, [this](const Target& socket) {
                             context_.host.event_began(context_.fault, &socket);
                         }};

private:
    ConnectionEnd how_;
};

// `unread: drop`. A chosen connection is reset at the first read that would have got data.
class LostReply final : public PeerGone {
public:
    explicit LostReply(const Context& context) : PeerGone(ConnectionEnd::reset, context) {}

    std::optional<Firing> fire(const Call& call, const Target* target) override {
        if (!is_connected(call.caller, *target)) return std::nullopt;
        choose(*target);
        return Firing{};
    }

    bool begin() override {
        context_.world.pause();
        for (const Held& held : selected_descriptors(Target::Type::socket)) {
            if (is_connected(held.holder, held.target)) choose(held.target);
        }
        return !chosen_.empty();
    }

    Decision govern(const Call& call) override {
        const Target* socket = awaited_socket(call);
        if (socket != nullptr && ready_bytes(call, socket->fd, context_.world) > 0)
            reset(call, *socket, ConnectionEnd::reset_without_data);
        Decision decision = ends_.govern(call);
        decision.wants_result = decision.wants_result || socket != nullptr;
        return decision;
    }

    Amended amend(const Call& call, long result) override {
        if (const Target* socket = result > 0 ? awaited_socket(call) : nullptr) {
            if (socket->is_source) {
                context_.host.cannot_imitate("a splice passed on the reply that was to be lost");
            } else {
                reset(call, *socket, ConnectionEnd::reset_reported);
                if (ends_.has(socket->id)) result = -ECONNRESET;
            }
        }
        Amended amended = ends_.amend(call, result);
        amended.unaffected = !amended.report;
        return amended;
    }

private:
    bool has(FileId socket) const override { return chosen_.contains(socket); }

    void choose(const Target& socket) {
        chosen_.insert(socket.id);
        if (ends_.empty()) context_.host.untouched(context_.fault);
    }

    // The chosen socket that the call reads, unless it is reset already.
    const Target* awaited_socket(const Call& call) const {
        if (chosen_.empty() || !sys::in_family(*call.syscall, Family::read) ||
            (call.message_flags() & (MSG_ERRQUEUE | MSG_OOB)) != 0)
            return nullptr;
        const auto found = std::ranges::find_if(*call.targets, [&](const Target& it) {
            return has(it.id) && !ends_.has(it.id) && reads_from(call, it);
        });
        return found == call.targets->end() ? nullptr : &*found;
    }

    void reset(const Call& call, const Target& socket, ConnectionEnd how) {
        context_.world.pause();
        ends_.end(call.caller.pid, socket, how);
    }

    std::set<FileId> chosen_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::PeerReset& spec, const Context& context) {
    if (spec.unread == model::PeerReset::Unread::drop) return std::make_unique<LostReply>(context);
    return std::make_unique<PeerGone>(ConnectionEnd::reset, context);
}

std::unique_ptr<FaultHandler> make(const model::PeerClosed& /*spec*/, const Context& context) {
    return std::make_unique<PeerGone>(ConnectionEnd::close, context);
}

}  // namespace faultrun::faults
