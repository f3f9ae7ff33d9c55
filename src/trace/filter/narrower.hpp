// Keeps each process's filters as narrow as its interests allow: a call on a descriptor stops only
// if that number has held something of interest.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "trace/core/launch.hpp"
#include "trace/core/tasks.hpp"
#include "trace/core/world.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

struct Plans {
    Plan now;
    std::vector<Plan> later;  ///< Each from its World::activate_plan on.
    /// If false, every call that any plan could come to need stops from the start.
    bool narrow = true;
};

/// Wherever it cannot keep track of a process, it widens that process's filters to whole calls.
class Narrower {
public:
    /// `stop_a_thread` lets World::in_process act at once on a process, if that can be done.
    Narrower(World& world, Decoder& decoder, Tasks& tasks, std::function<void(pid_t)> stop_a_thread)
        : world_(world),
          decoder_(decoder),
          tasks_(tasks),
          stop_a_thread_(std::move(stop_a_thread)) {}

    /// Returns what the program's first filter must stop at.
    std::vector<Watch> start(Plans plans, const Invocation& invocation);
    /// Whether some calls that the plans name do not stop.
    bool narrows() const { return narrows_; }
    /// See World::activate_plan.
    void begin(std::size_t plan);

    /// For a call that will really be made. Returns whether its result is needed.
    bool call_started(Task& task, const Call& call);
    /// For a call whose result was needed.
    void call_returned(Task& task, const Call& call, long result);
    void child_started(const Process& parent, Process& child);
    void program_started(Process& process);
    /// For a process that does not have one table of descriptors to itself.
    void widen(Process& process);

private:
    void add_interests(const Plan& plan);
    bool is_wanted(const Interest& interest, const Target& target) const;
    bool is_wanted(const Target& target) const;
    bool may_become_wanted(const Call& rename) const;
    std::vector<Watch> standing_watches(const Plan& plan) const;
    std::vector<Watch> unix_socket_watches() const;
    void add_watches_for(const Target& target, int fd, std::vector<Watch>& watches) const;
    void add_watches_for(const Caller& holder, int held, int fd, std::vector<Watch>& watches);
    void watch_next_descriptor(Process& process, const Call& call);
    void watch_descriptor(Process& process, const Target& target, int fd);
    void watch_connection(const Target& socket);
    void queue(Process& process, const std::vector<Watch>& watches);
    bool cover(Process& process, std::vector<Watch> watches);
    void load(Process& process, Remote& remote, std::vector<Watch> watches);
    void cache_target(Process& process, const Call& call);
    void review(Process& process, const std::vector<Watch>& also);
    void review_all(const std::vector<Watch>& also);

    World& world_;
    Decoder& decoder_;
    Tasks& tasks_;
    std::function<void(pid_t)> stop_a_thread_;
    Plans plans_;
    std::vector<const Interest*> interests_;  ///< Those in force.
    std::vector<Watch> wide_;                 ///< All that any plan could need.
    /// The calls by which anything that is wanted can arrive, in whatever mode.
    std::vector<Watch> all_makers_;
    int slow_calls_ = 0;
    std::size_t review_work_ = 0;
    bool narrows_ = false;
    bool gave_up_ = false;  ///< Every process has been widened.
};

}  // namespace faultrun::trace
