// A scenario's faults at work: counts matching calls, and decides which are hit.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "faults/engine/host.hpp"
#include "model/scenario.hpp"

namespace faultrun::faults {

struct Setting {
    std::string directory;  ///< The run's, with links resolved.
    std::uint64_t seed = 0;
    bool dry = false;  ///< Count calls, and hit none.
    /// What each fault matched in a dry run, for `nth: last`.
    std::vector<std::uint64_t> totals;
};

struct Tally {
    std::uint64_t matched = 0;
    std::uint64_t fired = 0;
    bool opened = false;     ///< Its `after` was met, or it has none.
    bool closed = false;     ///< Its `until` was met.
    bool outranked = false;  ///< An earlier fault took a call that it would have hit.
};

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
    Decision call_started(const Call& call);
    long call_returned(const Call& call, long result);
    void amend_signal(const Caller& thread, siginfo_t& info);
    void output_line(std::string_view line);

    /// For the end of the run. The faults first tell the host what only the end can show.
    std::vector<Tally> tallies();

private:
    class ArmedFault;
    std::vector<std::unique_ptr<ArmedFault>> faults_;
};

}  // namespace faultrun::faults
