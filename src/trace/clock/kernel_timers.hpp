// The timers that the kernel runs for a program: alarms, POSIX timers and timerfds.
//
// A jump of the clock makes them all late by the same time. They are set again only when one of
// them is due, or when the program is about to ask for one.
#pragma once

#include <compare>
#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "trace/core/remote.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

class Tracer;

class KernelTimers {
public:
    explicit KernelTimers(Tracer& tracer) : tracer_(tracer) {}

    static std::vector<Watch> watches();
    /// Returns whether the call's result is needed. It may pause the program.
    bool call_started(const Call& call);
    void call_returned(const Call& call, long result, Duration lead);
    /// The process has ended, or has started another program, which keeps only its alarm.
    void forget(pid_t pid, bool keeps_alarm);

    /// The next expiry on the program's clock. One in the past may have yet to fire.
    Time next_expiry() const;
    bool are_late() const { return lateness_ > Duration{}; }
    /// Whether a timer is set in a process in which no calls may be made.
    bool has_unreachable() const;
    void clock_jumped(Duration gap);
    /// Pauses the program, fires the timers that are due, and sets the others right.
    void catch_up();

private:
    enum class Kind : std::uint8_t { alarm, posix, descriptor };
    struct Name {
        Kind kind;
        pid_t pid;
        int id = 0;
        auto operator<=>(const Name&) const = default;
    };
    struct Setting {
        Time expiry;
        Duration interval{};
        std::int64_t unread = 0;  ///< Earlier expiries that the program has yet to take.
        bool is_reachable = true;
    };
    struct PosixTimer {
        clockid_t clock;
        int signal;
    };

    static Name name_of(const Call& call);
    std::optional<clockid_t> clock_of(const Name& name, pid_t tid) const;
    std::vector<Name> all_names() const;
    static itimerspec ask_kernel(Remote& remote, const Name& name, std::uint64_t address);
    static void await_firing(Remote& remote, const Name& name);
    std::optional<Setting> read(Remote& remote, const Name& name) const;
    void set(Remote& remote, const Name& name, const Setting& setting) const;
    void record_setting(const Call& call, const itimerspec& given, Duration lead);

    Tracer& tracer_;
    std::map<Name, Setting> armed_;
    std::map<Name, PosixTimer> posix_timers_;
    /// What each thread's call asks for. The call may overwrite it with the old setting.
    std::map<pid_t, itimerspec> asked_;
    Duration lateness_{};
    int lost_names_ = 0;
};

}  // namespace faultrun::trace
