#include "trace/clock/clock_reads.hpp"

#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/timex.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <ctime>

#include "sys/lookup.hpp"
#include "trace/arch/clock_code.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::trace {

namespace {

constexpr std::array<std::string_view, 6> other_clock_reads{
    "gettimeofday", "time", "times", "sysinfo", "adjtimex", "clock_adjtime"};

// A timespec and a timeval differ only in the unit of their second field.
void advance_time_at(pid_t tid, std::uint64_t address, Duration unit, Duration lead) {
    const auto time = peek<timespec>(tid, address);
    if (!time) return;
    const timespec sum =
        timespec_of(std::chrono::seconds(time->tv_sec) + time->tv_nsec * unit + lead);
    poke(tid, address, timespec{sum.tv_sec, sum.tv_nsec / unit.count()});
}

}  // namespace

std::vector<Watch> clock_reads() {
    Plan plan;
    for (std::uint64_t id = 0; skipping_clocks >> id != 0; ++id) {
        if (is_skipping_clock(id))
            plan.watches.push_back({SYS_clock_gettime, {}, {{0, Condition::Test::equals, id}}});
    }
    for (const std::string_view name : other_clock_reads) plan.add_calls(syscalls_of({}, {name}));
    return plan.watches;
}

bool reads_clock(const Call& call) {
    if (call.syscall->number == SYS_clock_gettime) return is_skipping_clock(call.args[0]);
    if (call.syscall->number == SYS_clock_adjtime) return call.int_arg(0) == CLOCK_REALTIME;
    return sys::contains(other_clock_reads, call.syscall->name);
}

long advance_reading(const Call& call, long result, Duration lead) {
    using namespace std::chrono_literals;
    const pid_t tid = call.caller.tid;
    if (call.is("clock_gettime")) {
        advance_time_at(tid, call.args[1], 1ns, lead);
    } else if (call.is("gettimeofday")) {
        advance_time_at(tid, call.args[0], 1us, lead);
    } else if (call.is("time")) {
        result = (time_on(CLOCK_REALTIME) + lead) / 1s;
        if (call.args[0] != 0) poke(tid, call.args[0], result);
    } else if (call.is("times")) {
        result += lead / (Duration(1s) / ::sysconf(_SC_CLK_TCK));
    } else if (call.is("sysinfo")) {
        const long uptime =
            std::chrono::ceil<std::chrono::seconds>(time_on(CLOCK_BOOTTIME) + lead).count();
        poke(tid, call.args[0] + offsetof(struct sysinfo, uptime), uptime);
    } else {
        const std::uint64_t address = call.args[call.is("adjtimex") ? 0 : 1];
        const bool in_nanoseconds =
            (peek<timex>(tid, address).value_or(timex{}).status & STA_NANO) != 0;
        advance_time_at(tid, address + offsetof(timex, time), in_nanoseconds ? 1ns : 1us, lead);
    }
    return result;
}

}  // namespace faultrun::trace
