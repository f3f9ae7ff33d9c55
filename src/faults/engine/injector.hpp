// A scenario's faults at work: counts matching calls, and decides which are hit.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "faults/engine/host.hpp"
#include "faults/engine/peers.hpp"
#include "model/scenario.hpp"

namespace faultrun::faults {

struct Setting {
    std::string directory;  ///< The run's, with links resolved.
    std::uint64_t seed = 0;
    bool dry = false;  ///< Count calls, and hit none.
    /// What each fault matched in a dry run, for `nth: last`.
    std::vector<std::uint64_t> totals;
    model::Phase phase = model::Phase::run;  ///< Only the faults of this phase are armed.
    bool is_server = false;
    /// Faults without `after` count from Injector::program_is_ready.
    bool awaits_ready = false;
};

struct Tally {
    std::uint64_t matched = 0;
    std::uint64_t fired = 0;
    bool opened = false;     ///< Its `after` was met, or it has none.
    bool closed = false;     ///< Its `until` was met, or its `for` ran out.
    bool outranked = false;  ///< An earlier fault took a call that it would have hit.
};

/// What the faults pass over while faultrun itself makes the program work. A time that comes in a
/// pause of `all` waits for its end. Events that have begun go on, and timers still end them.
enum class Pause : std::uint8_t { none, calls, all };

class Injector {
public:
    Injector(const std::vector<model::Fault>& faults, const Setting& setting, World& world,
             Host& host);
    ~Injector();

    /// What must be watched from the start, and what for each fault once it has fired.
    Plan plan() const;
    std::vector<Plan> lasting_plans() const;
    /// Whether a trigger still waits for a line of output.
    bool needs_output() const;

    /// The program starts now.
    void start();
    void program_is_ready();
    void pause(Pause what);
    Decision call_started(const Call& call);
    long call_returned(const Call& call, long result);
    void amend_signal(const Caller& thread, siginfo_t& info);
    void output_line(std::string_view line);
    void process_ended();

    /// Whether a slow peer's data or handshake has yet to reach the program.
    bool has_something_on_its_way() const;
    /// Whether a fault keeps the socket's peer silent or down now, and since when.
    std::optional<PeerOutage> outage_of(FileId socket) const;
    /// For a socket that stands in for the program's own: the one that leads to the real peer.
    const sys::Fd* relayed_socket(FileId stand_in) const;

    /// For the end of the run. The faults first tell the host what only the end can show.
    /// There is one for each fault, and it is empty for a fault of another phase.
    std::vector<Tally> tallies();

private:
    class ArmedFault;
    std::size_t count_;  ///< Of the scenario's faults, armed or not.
    std::map<FileId, SocketAddresses> kept_addresses_;
    std::vector<std::unique_ptr<ArmedFault>> faults_;
};

}  // namespace faultrun::faults
