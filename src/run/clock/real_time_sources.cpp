#include "run/clock/real_time_sources.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "trace/core/memory.hpp"

namespace faultrun::run {

namespace {

constexpr std::string_view uptime_file = "/proc/uptime";
// Programs allow for time stamps that are as coarse as this.
constexpr Duration harmless_lead = std::chrono::seconds(2);

bool reads_uptime(const trace::Call& call) {
    return call.syscall->family == sys::Family::read && call.syscall->buffer == sys::Buffer::flat &&
           call.watched && call.target() != nullptr && call.target()->path == uptime_file;
}

std::vector<int> calls_that_show_time_stamps() {
    return trace::syscalls_of({}, {"stat", "lstat", "newfstatat", "statx"});
}

}  // namespace

void RealTimeSources::add_to(trace::Plan& plan) const {
    plan.interests.push_back({trace::Interest::Among::files,
                              trace::syscalls_of({}, {"read", "pread64"}),
                              [](const trace::Target& it) { return it.path == uptime_file; }});
    plan.add_calls(calls_that_show_time_stamps());
}

// Libraries ask about every file that they open, so only a question by name counts.
void RealTimeSources::note_time_stamp(const trace::Call& call) {
    const trace::Target* file = call.target();
    if (file == nullptr || file->fd >= 0 || file->type != trace::Target::Type::regular ||
        file->path.starts_with("/proc/") || file->path.starts_with("/sys/"))
        return;
    struct stat info {};
    if (::stat(file->path.c_str(), &info) < 0 || duration_of(info.st_mtim) < start_date_) return;
    has_noted_ = true;
    context_.note(fmt::format(
        "the program asked about {} after time was skipped: its time stamps are real, so it may "
        "have seemed older than it is",
        target_text(*file, context_)));
}

bool RealTimeSources::call_started(const trace::Call& call) {
    const bool is_stat =
        call.syscall->family == sys::Family::stat &&
        (call.syscall->name.ends_with("stat") || call.is("newfstatat") || call.is("statx"));
    if (is_stat && !has_noted_ && !call.by_loader && clock_.lead() > harmless_lead)
        note_time_stamp(call);
    return clock_.lead() > Duration{} && reads_uptime(call);
}

// The file is one short line, which programs read at once: "350.73 640.21".
long RealTimeSources::amend(const trace::Call& call, long result) {
    if (result <= 0 || clock_.lead() == Duration{} || !reads_uptime(call)) return result;
    const std::string real = trace::peek_bytes(call.caller.tid, call.args[1], result);
    const std::size_t rest = real.find(' ');
    if (rest == std::string::npos || !real.ends_with('\n')) return result;
    const auto hundredths =
        (time_on(CLOCK_BOOTTIME) + clock_.lead()) / std::chrono::milliseconds(10);
    const std::string line =
        fmt::format("{}.{:02}{}", hundredths / 100, hundredths % 100, real.substr(rest));
    const bool fits =
        line.size() <= call.args[2] && trace::poke_bytes(call.caller.tid, call.args[1], line);
    return fits ? static_cast<long>(line.size()) : result;
}

}  // namespace faultrun::run
