// What a fault does, once its selectors and timing have chosen a call or a moment.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faults/engine/host.hpp"
#include "faults/engine/matcher.hpp"
#include "faults/engine/peers.hpp"
#include "model/scenario.hpp"

namespace faultrun::faults {

struct Context {
    std::size_t fault;      ///< Its position in the scenario.
    std::string directory;  ///< The run's.
    const model::Timing& timing;
    const Matcher& matcher;
    World& world;
    Host& host;
    /// What the program knows a socket by, if some fault has moved or replaced it.
    std::map<FileId, SocketAddresses>& kept_addresses;
    /// What to give World::activate_plan for FaultHandler::mapping_plan, as `fault` is for the
    /// lasting plan.
    std::size_t mapping_plan = 0;

    /// `path` as a scenario would write it.
    std::string shown(std::string_view path) const;
};

struct Firing {
    trace::Action action;
    /// For the report. Empty when only the call's result can tell: see FaultHandler::amend.
    std::optional<CallResult> result;
};

struct Amended {
    long result;
    /// Set if the result is this fault's doing: where, and what to report.
    const Target* target = nullptr;
    std::optional<CallResult> report;
    /// The call that was hit turned out the same as without the fault.
    bool no_change = false;
    /// If an event began at this call, the call itself was not affected.
    bool unaffected = false;
};

struct Held {
    Caller holder;
    Target target;
};

class FaultHandler {
public:
    explicit FaultHandler(const Context& context) : context_(context) {}
    virtual ~FaultHandler() = default;

    /// Calls that it must see from the start, besides those that its selectors match.
    virtual void add_to(Plan& /*plan*/) const {}
    /// Calls that it must see once it has hit or begun. It is asked before the program starts.
    virtual Plan lasting_plan() const { return {}; }
    /// Calls that it must see only once one of its files is mapped into memory.
    virtual Plan mapping_plan() const { return {}; }
    /// Whether a call that the selectors match counts for this kind of fault.
    virtual bool counts(const Call& /*call*/, const Target* /*target*/) const { return true; }
    /// If set, a call counts only once it has been blocked for this long.
    virtual std::optional<Duration> blocked_for() const { return std::nullopt; }
    /// For an event: whether it must begin before this call, though the call does not count.
    virtual bool begins_before(const Call& /*call*/) const { return false; }
    /// Nothing if this call cannot be hit, in which case the next one is tried.
    virtual std::optional<Firing> fire(const Call& call, const Target* target) = 0;

    /// What must wait until the hit is on record, because it may end the thread.
    virtual void after_recording(const Call& /*call*/) {}

    /// For a fault that needs no call: begins at this moment, wherever the selectors point. False
    /// if that is nowhere.
    virtual bool begin() { return false; }
    virtual void end() {}
    /// The run is over.
    virtual void finish() {}

    /// What the fault's lasting consequences do to a watched call, selected or not.
    virtual Decision govern(const Call& /*call*/) { return {}; }
    /// Sees, and may change, each result that the tracer hears of.
    virtual Amended amend(const Call& /*call*/, long result) { return {result}; }
    /// Sees, and may change, each signal that a stopped thread is about to take. A si_signo of 0
    /// drops it.
    virtual void amend_signal(const Caller& /*thread*/, siginfo_t& /*info*/) {}
    /// A traced process has ended, and its descriptors are closed.
    virtual void process_ended() {}
    /// Whether it holds back something that will reach the program in time.
    virtual bool has_something_on_its_way() const { return false; }
    virtual std::optional<PeerOutage> outage_of(FileId /*socket*/) const { return std::nullopt; }
    /// See Injector::relayed_socket.
    virtual const sys::Fd* relayed_socket(FileId /*stand_in*/) const { return nullptr; }

protected:
    /// The open descriptors of one type that the selectors point to.
    std::vector<Held> selected_descriptors(Target::Type type) const;

    const Context context_;
};

/// Calls the overload `make(const model::KIND&, const Context&)`, which each fault defines in its
/// own file. A fault without one fails to link.
std::unique_ptr<FaultHandler> make_handler(const model::Effect& spec, const Context& context);

CallResult result_of(const Call& call, long result);

/// Has a file with several paths reported under one that `path` covers. The plan refers to `path`.
void add_path(const PathPattern& path, Plan& plan);

/// The open descriptors of one type, in all traced processes.
std::vector<Held> held_descriptors(World& world, Target::Type type);

/// Every descriptor for one socket, in all traced processes.
std::vector<Held> holders_of(World& world, FileId socket);

/// O_RDONLY, O_WRONLY or O_RDWR for a descriptor of this thread.
int access_mode(const Caller& caller, int fd);

/// Whether each file that a read or write names is open for what the call does with it.
bool has_access(const Call& call);

}  // namespace faultrun::faults
