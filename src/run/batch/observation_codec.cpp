#include "run/batch/observation_codec.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "model/members.hpp"
#include "sys/fd.hpp"
#include "sys/files.hpp"

namespace faultrun::sys {
FAULTRUN_MEMBERS(Exit, code, signal)
}

namespace faultrun::inline model {
FAULTRUN_MEMBERS(Exception, language, type, message, location, thread_name, fate, fatal_status,
                 signal, released_location)
FAULTRUN_MEMBERS(ThreadId, process, number)
FAULTRUN_MEMBERS(CallFailure, error)
FAULTRUN_MEMBERS(CallValue, result)
FAULTRUN_MEMBERS(CallTransfer, moved, asked)
FAULTRUN_MEMBERS(CallSignal, signal)
FAULTRUN_MEMBERS(CallDelay, duration)
FAULTRUN_MEMBERS(CallUnanswered, latency)
FAULTRUN_MEMBERS(Sender, kind, process)
FAULTRUN_MEMBERS(CallEnded, injected, syscall, place, result)
FAULTRUN_MEMBERS(FaultChanged, fault, began, place)
FAULTRUN_MEMBERS(SignalArrived, signal, sender, ignored)
FAULTRUN_MEMBERS(ExceptionPrinted, type, message)
template <class Archive>
void serialize(Archive& /*archive*/, ThreadEnded& /*value*/) {}
FAULTRUN_MEMBERS(ProcessEnded, exit, sender)
FAULTRUN_MEMBERS(TimelineEvent, time, thread, what, count)
FAULTRUN_MEMBERS(Silence, fault, since, has_kernel_timer, holds_up_others)
FAULTRUN_MEMBERS(AwaitedFile, target, fd, pipe, other_end, listens, silence)
FAULTRUN_MEMBERS(Wait, what, has_timeout, thread, processes, files, files_left_out)
FAULTRUN_MEMBERS(Injection, fault, time, thread, thread_name, syscall, target, place, temporary,
                 result, nth, stack)
FAULTRUN_MEMBERS(ProcessRecord, lineage, program, ended, exit, ended_by, stack)
FAULTRUN_MEMBERS(RaisedException, time, thread, exception, worked_on)
FAULTRUN_MEMBERS(ErrorLine, time, thread, text)
FAULTRUN_MEMBERS(BlockedThread, thread, thread_name, syscall, wait, stack)
FAULTRUN_MEMBERS(WaitingTasks, process, count, stack)
FAULTRUN_MEMBERS(RepeatedFailure, syscall, target, error, times)
FAULTRUN_MEMBERS(Activity, idle, burning, slowed, advancing, left_files, used_sockets, only_printed,
                 repeating)
FAULTRUN_MEMBERS(TcpTimeout, time, peer)
FAULTRUN_MEMBERS(Skipping::Mark, real_time, skipped)
FAULTRUN_MEMBERS(Skipping, skipped, reached_horizon, tcp_timeout, marks)
FAULTRUN_MEMBERS(Launch, start, stage, ready, stopped, executable, executable_hash, ending,
                 duration, overhead, longest_quiet, exit, activity, fault_signals, injections,
                 injections_left_out, processes, orphans, timeline, timeline_left_out, exceptions,
                 error_lines, blocked, tasks, clock)
FAULTRUN_MEMBERS(HelperEvent, time, kind, signal, exit)
FAULTRUN_MEMBERS(Printed, out, err)
FAULTRUN_MEMBERS(HelperRecord, name, events, printed, exit, stuck)
FAULTRUN_MEMBERS(Hit, nth, path, nth_on_path)
FAULTRUN_MEMBERS(FaultRecord, matched, fired, opened, closed, outranked, concurrent, began,
                 began_on, began_on_client, untouched, hits, paths)
FAULTRUN_MEMBERS(CallCount, thread, program, syscall, family, target, kind, stream, fd, drained,
                 count, local, during)
FAULTRUN_MEMBERS(CheckResult, passed, said)
FAULTRUN_MEMBERS(DiskCall, kind, syscall, path, to, bytes, replaces, stack)
FAULTRUN_MEMBERS(LostCalls, first, count, bytes)
FAULTRUN_MEMBERS(DamagedFile, path, is_folder, size, expected, is_older_file, zeros, stale)
FAULTRUN_MEMBERS(DestroyedFile, path, copy)
FAULTRUN_MEMBERS(FailedState, pin, next, last_printed, lost, lost_left_out, lost_files, kept,
                 kept_same_file, overwrite, files, file_count, grain, needs_posix, destroyed)
FAULTRUN_MEMBERS(CutPoint, number, call, tried, failed, is_reported, is_lost)
FAULTRUN_MEMBERS(PowerCut, tried, failed, untested, duration, is_share, is_before_end, worst, row,
                 checks_test_nothing, pin_not_found, gave_up)
FAULTRUN_MEMBERS(Observation, error, lacked_space, seed, directory, kept, launches,
                 recovery_printed, services, workload, faults, calls, notes, unimitated, files,
                 check, invariant, missing_in_stdout, missing_in_stderr, is_recorded, power_cut)
FAULTRUN_MEMBERS(CallSite, family, syscall, process, program, started_as, main_thread,
                 has_goroutines, run_by_shell, by_jvm, stack, code, kind, stream, target, local,
                 mount, reach, parent_reads, blocking, changes, replaces, idle, handled,
                 interrupting, count, largest, last_bytes, waited, after_fault)
FAULTRUN_MEMBERS(CallSites, sites, calls, overflowed, own_signals)
FAULTRUN_MEMBERS(FileUse, path, is_input, is_listed, is_changed, is_temporary)
FAULTRUN_MEMBERS(Usage, files, listeners, serves)
FAULTRUN_MEMBERS(Output, path, bytes, lines, is_text, hash, cksum, existed, removed, line_hashes)
}  // namespace faultrun::inline model

namespace faultrun::run {

namespace {

template <class Value>
std::string to_bytes(const Value& value) {
    std::ostringstream bytes;
    cereal::BinaryOutputArchive archive(bytes);
    archive(value);
    return std::move(bytes).str();
}

template <class Value>
Value from_bytes(const std::string& bytes) {
    std::istringstream input(bytes);
    cereal::BinaryInputArchive archive(input);
    Value value;
    archive(value);
    return value;
}

template <class Value>
Value from_file(const std::filesystem::path& file) {
    const auto bytes = sys::read_file(file);
    return bytes ? from_bytes<Value>(*bytes) : Value{};
}

}  // namespace

std::string encode(const model::Observation& observation) {
    return to_bytes(observation);
}

model::Observation decode(const std::string& bytes) {
    return from_bytes<model::Observation>(bytes);
}

void save_call_sites(const std::filesystem::path& folder, const CallSites& sites) {
    sys::replace_file(folder / "call-sites", to_bytes(sites));
}

CallSites load_call_sites(const std::filesystem::path& folder) {
    return from_file<CallSites>(folder / "call-sites");
}

void save_usage(const std::filesystem::path& folder, const Usage& usage) {
    sys::replace_file(folder / "usage", to_bytes(usage));
}

Usage load_usage(const std::filesystem::path& folder) {
    return from_file<Usage>(folder / "usage");
}

void save_outputs(const std::filesystem::path& folder, const std::vector<Output>& outputs) {
    sys::replace_file(folder / "outputs", to_bytes(outputs));
}

std::vector<Output> load_outputs(const std::filesystem::path& folder) {
    return from_file<std::vector<Output>>(folder / "outputs");
}

}  // namespace faultrun::run
