#include "trace/clock/timed_waits.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "trace/arch/clock_code.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

namespace {

// They have a timeout, but are not in the family `wait`.
constexpr auto other_timed_waits = std::to_array<WaitCall>({
    {"mq_timedsend", WaitCall::Form::time, 4, ETIMEDOUT, true, {}},
    {"mq_timedreceive", WaitCall::Form::time, 4, ETIMEDOUT, true, {}},
});

const WaitCall* find_timed_wait(const sys::Syscall& syscall) {
    const auto* other = std::ranges::find(other_timed_waits, syscall.name, &WaitCall::name);
    const WaitCall* wait = other != other_timed_waits.end() ? other : find_wait_call(syscall);
    const bool is_timed = wait != nullptr && (wait->form == WaitCall::Form::time ||
                                              wait->form == WaitCall::Form::milliseconds);
    return is_timed ? wait : nullptr;
}

// The clock on which the call's limit is a moment. Nothing if the limit is a length of time.
std::optional<clockid_t> clock_of_deadline(const Call& call) {
    if (call.is("futex")) {
        const int operation = call.int_arg(1) & FUTEX_CMD_MASK;
        if (operation == FUTEX_WAIT) return std::nullopt;
        const bool by_date =
            operation == FUTEX_LOCK_PI || (call.args[1] & FUTEX_CLOCK_REALTIME) != 0;
        return by_date ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    }
    if (call.is("futex_waitv")) return call.int_arg(4);
    if (call.is("futex_wait")) return call.int_arg(5);
    if (call.is("clock_nanosleep") && (call.args[1] & TIMER_ABSTIME) != 0) return call.int_arg(0);
    if (call.syscall->name.starts_with("mq_")) return CLOCK_REALTIME;
    return std::nullopt;
}

bool is_select(const Call& call) {
    return call.syscall->waits == sys::Waits::select;
}

// Unlike poke_bytes, this leaves read-only memory alone, as the kernel does.
void store_if_writable(pid_t tid, std::uint64_t address, std::string_view bytes) {
    const iovec local{const_cast<char*>(bytes.data()), bytes.size()};
    const iovec remote{reinterpret_cast<void*>(address), bytes.size()};
    if (address != 0) ::process_vm_writev(tid, &local, 1, &remote, 1, 0);
}

}  // namespace

std::vector<Watch> timed_waits() {
    std::vector<Watch> watches;
    for (const std::string& name : sys::syscall_names()) {
        const sys::Syscall& syscall = *sys::find_syscall(name);
        if (const WaitCall* wait = find_timed_wait(syscall))
            watches.push_back({syscall.number, {}, {{wait->limit, Condition::Test::exceeds, 0}}});
    }
    return watches;
}

std::optional<Timeout> timeout_from_now(const Call& call, Duration lead) {
    const WaitCall* wait = find_timed_wait(*call.syscall);
    if (wait == nullptr) return std::nullopt;
    if (call.is("futex") && !call.is_typical()) return std::nullopt;
    if (call.is("clock_nanosleep") && !is_skipping_clock(call.int_arg(0))) return std::nullopt;
    auto limit = wait->limit_of(call);
    if (!limit || *limit <= Duration{}) return std::nullopt;
    if (const auto clock = clock_of_deadline(call)) *limit -= time_on(*clock) + lead;
    return Timeout{*limit, -wait->timeout_error};
}

void tell_time_left(const Call& call, Duration left, bool was_interrupted) {
    timespec time = timespec_of(std::max(left, Duration{}));
    if (call.is("select")) time.tv_nsec /= 1000;
    std::uint64_t address = 0;
    if (is_select(call) || call.is("ppoll")) {
        address = call.args[find_wait_call(*call.syscall)->limit];
    } else if (was_interrupted && call.syscall->name.ends_with("nanosleep") &&
               !clock_of_deadline(call)) {
        address = call.args[call.is("nanosleep") ? 1 : 3];
    }
    store_if_writable(call.caller.tid, address, bytes_of(time));
}

void clear_ready_sets(const Call& call) {
    if (!is_select(call)) return;
    // The kernel goes no further than its table, so a program's sets may be shorter than it says.
    constexpr int bits_in_word = 64;
    int count = std::max(call.int_arg(0), 0);
    if (count > bits_in_word) count = std::min(count, proc::descriptor_table_size(call.caller.tid));
    const std::string zeros((count + bits_in_word - 1) / bits_in_word * sizeof(std::uint64_t),
                            '\0');
    for (const sys::Arg set : {1, 2, 3}) store_if_writable(call.caller.tid, call.args[set], zeros);
}

}  // namespace faultrun::trace
