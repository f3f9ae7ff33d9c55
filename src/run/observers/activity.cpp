#include "run/observers/activity.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sys/fd.hpp"
#include "sys/lookup.hpp"

namespace faultrun::run {

namespace {

using trace::Target;

// Shares of the stretch.
constexpr double idle_below = 0.15;
constexpr double burning_from = 0.4;
// On a busy machine a spinning thread gets little time, but it always wants more. One that spins
// on system calls takes turns with the tracer, so that one of the two always does.
constexpr double starved_from = 0.8;
// A program that faultrun holds up for so long is not idle by choice.
constexpr double held_from = 0.5;
// A loop that only prints makes far more calls than a computation that reports its results.
constexpr std::uint64_t transfers_of_a_computation = 100;
constexpr std::size_t new_path_limit = 1000;
constexpr std::uint64_t repeats_that_count = 3;
constexpr std::size_t failure_limit = 10000;

bool is_kernel_state(const Target& target) {
    return target.path.starts_with("/proc/") || target.path.starts_with("/sys/");
}

bool is_data(const Target& target) {
    return target.type != Target::Type::other && !is_kernel_state(target);
}

// Whether the call, if it succeeds, gives a file a name that it did not have.
bool makes_name(const trace::Call& call) {
    const std::string_view name = call.syscall->name;
    return call.syscall->family == sys::Family::mkdir ||
           call.syscall->family == sys::Family::rename || name.starts_with("link") ||
           name.starts_with("symlink") || name.starts_with("mknod");
}

// Whether it removes a file, or sets its size, mode, owner, times or attributes.
bool alters_file(const trace::Call& call) {
    const auto is_named = [&](std::string_view part) {
        return sys::contains(call.syscall->name, part);
    };
    return call.syscall->family == sys::Family::remove ||
           call.syscall->family == sys::Family::truncate ||
           std::ranges::any_of(std::array{"chmod", "chown", "utime", "setxattr", "removexattr"},
                               is_named);
}

// O_CREAT also opens a file that is there, as a loop that polls a lock file does.
bool was_made_since(const std::string& path, std::chrono::system_clock::time_point date) {
    struct statx info {};
    if (::statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME | STATX_CTIME, &info) < 0) return false;
    const statx_timestamp& made =
        (info.stx_mask & STATX_BTIME) != 0 ? info.stx_btime : info.stx_ctime;
    return std::chrono::seconds(made.tv_sec) + Duration(made.tv_nsec) >= date.time_since_epoch();
}

}  // namespace

ActivityMeter::ActivityMeter(LaunchContext& context, Duration overhead)
    : Observer(context), overhead_before_(overhead) {
    ++context.activity_meters;
    context.tracer.follow_all_calls();
    for (const trace::Caller& process : context_.tracer.processes())
        old_processes_.insert(process.pid);
    sample();
    for (auto& [tid, usage] : usage_) usage.first = usage.last;
}

void ActivityMeter::stop_following() {
    if (--context_.activity_meters == 0) context_.tracer.stop_following_calls();
}

void ActivityMeter::sample(Time cutoff) {
    const auto read = [&](pid_t tid) {
        if (const auto time = trace::proc::cpu_time(tid)) usage_[tid].last = *time;
    };
    for (const trace::Caller& thread : context_.tracer.threads()) {
        if (Clock::now() >= cutoff) return;
        read(thread.tid);
    }
    read(::getpid());
}

void ActivityMeter::program_started(const trace::Caller& process) {
    if (old_processes_.contains(process.pid)) return;
    children_[process.pid] = {
        sys::read_file(trace::proc::path(process.pid, "cmdline")).value_or("")};
}

// A script that polls starts `sleep`, and one command that fails again and again.
void ActivityMeter::process_ended(const trace::Caller& process, sys::Exit exit) {
    auto ended = children_.extract(process.pid);
    const Child child = ended ? std::move(ended.mapped()) : Child{};
    if (old_processes_.contains(process.pid) || child.waited) return;
    if (exit == sys::Exit{}) {
        child_succeeded_ = true;
    } else if (failed_commands_.size() < repeats_that_count) {
        failed_commands_.insert(child.command);
    }
}

void ActivityMeter::note_change(const trace::Call& call, long result) {
    const bool made =
        call.syscall->family == sys::Family::open
            ? (trace::open_flags(call) & O_CREAT) != 0 &&
                  was_made_since(trace::proc::fd_path(call.caller.tid, static_cast<int>(result)),
                                 start_date_)
            : makes_name(call);
    if ((!made && !alters_file(call)) || call.target() == nullptr || !is_data(*call.target()))
        return;
    changed_files_ = true;
    if (made && made_paths_.size() < new_path_limit) made_paths_.insert(call.targets->back().path);
}

// A loop that tries again removes its temporary file, or uses the same name.
bool ActivityMeter::has_left_files() const {
    const auto exists = [](const std::string& path) {
        struct stat info {};
        return ::lstat(path.c_str(), &info) == 0;
    };
    return std::cmp_greater_equal(std::ranges::count_if(made_paths_, exists), repeats_that_count);
}

void ActivityMeter::call_returned(const trace::Call& call, long result) {
    const bool injected = call.id == context_.last_injected_call;
    // A child that sleeps, or waits for a child of its own, has done nothing by ending.
    if (call.syscall->name.ends_with("nanosleep") ||
        (call.syscall->waits != sys::Waits::none && call.targets->empty()) || call.is("wait4") ||
        call.is("waitid")) {
        if (!old_processes_.contains(call.caller.pid)) children_[call.caller.pid].waited = true;
    }
    if (result >= 0 && !call.by_loader) note_change(call, result);
    if (call.by_loader || call.syscall->family == sys::Family::wait) return;
    if (call.syscall->family == sys::Family::none && !injected) return;
    const Target* target = call.target();
    if (result > 0 && call.syscall->buffer != sys::Buffer::none && target != nullptr) {
        // A script that polls with `sleep` starts programs, which read their settings.
        const bool starting_up =
            call.syscall->family == sys::Family::read && !old_processes_.contains(call.caller.pid);
        // A long stretch holds many of the single bytes by which a runtime wakes its own threads.
        const bool wakes =
            context_.scenario.skips_time() && result == 1 && !target->stream && !target->is_file();
        if (is_data(*target) && !starting_up && !wakes) {
            moved_data_ = true;
            moved_other_data_ = moved_other_data_ || target->stream.value_or(0) == 0;
            served_ = served_ || context_.listener_of(*target) != nullptr;
            ++usage_[call.caller.tid].transfers;
        }
    }
    const std::tuple key(call.syscall->name,
                         target != nullptr ? target_text(*target, context_) : "");
    if (result >= 0) {
        failures_.erase(key);
    } else if (failures_.size() < failure_limit) {
        Failures& failures = failures_[key];
        failures.error = static_cast<int>(-result);
        // A program that samples its own statistics is not trying again.
        failures.real = (injected || is_real_failure(call, result)) &&
                        (target == nullptr || !is_kernel_state(*target));
        ++failures.in_a_row;
    }
}

bool ActivityMeter::was_slowed() const {
    return std::ranges::any_of(context_.launch().injections, [&](const Injection& it) {
        const Effect& effect = context_.scenario.faults[it.fault].effect;
        return it.time >= start_ &&
               (std::holds_alternative<Short>(effect) || std::holds_alternative<Delay>(effect));
    });
}

Activity ActivityMeter::measure(Duration overhead) {
    sample();
    const double stretch = seconds(context_.now() - start_);
    double used = 0;
    double tracer_wanted = 0;
    double most_wanted = 0;
    std::uint64_t transfers_of_busiest = 0;
    for (const auto& [tid, usage] : usage_) {
        const double running = seconds(usage.last.running - usage.first.running) / stretch;
        const double wanted = running + seconds(usage.last.queued - usage.first.queued) / stretch;
        if (tid == ::getpid()) {
            tracer_wanted = wanted;
        } else {
            used += running;
            if (wanted > most_wanted) transfers_of_busiest = usage.transfers;
            most_wanted = std::max(most_wanted, wanted);
        }
    }
    const bool awaits_slow_peer = context_.injector->has_something_on_its_way();
    Activity activity{.slowed = (was_slowed() && moved_data_) || awaits_slow_peer,
                      .used_sockets = served_};
    activity.burning = used >= burning_from ||
                       (most_wanted >= idle_below && most_wanted + tracer_wanted >= starved_from);
    activity.left_files = has_left_files();
    const bool computes =
        transfers_of_busiest > 0 && transfers_of_busiest <= transfers_of_a_computation;
    activity.advancing =
        activity.left_files || computes || child_succeeded_ ||
        failed_commands_.size() >= repeats_that_count ||
        context_.tracer.processes().size() >= old_processes_.size() + repeats_that_count;
    const bool held = seconds(overhead - overhead_before_) / stretch >= held_from;
    const bool works = moved_data_ || changed_files_ || activity.advancing;
    activity.idle = used < idle_below && !activity.burning && !held && !works && !awaits_slow_peer;

    activity.only_printed = moved_data_ && !has_surely_worked() && used < idle_below;

    // A retry every few seconds is no busy loop, however many of them a real second held.
    const Duration skipped = context_.launch().clock.skipped - skipped_before_;
    const bool is_by_rate = !context_.launch().clock.reached_horizon;
    std::uint64_t most =
        repeats_that_count * (1 + (is_by_rate ? skipped / std::chrono::seconds(1) : 0)) - 1;
    for (const auto& [key, failures] : failures_) {
        if (failures.in_a_row <= most || !(failures.real || (activity.burning && !works))) continue;
        most = failures.in_a_row;
        const auto& [syscall, target] = key;
        activity.repeating = {std::string(syscall), target, failures.error, most};
    }
    return activity;
}

}  // namespace faultrun::run
