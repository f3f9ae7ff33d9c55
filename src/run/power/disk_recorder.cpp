#include "run/power/disk_recorder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>

#include "power/record/real_files.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using power::Index;
using power::none;
using Asked = DiskRequest::Kind;
using TargetType = trace::Target::Type;

// A call may wait for ever, as a splice from a pipe does.
constexpr Duration longest_wait_in_line = std::chrono::seconds(2);
constexpr std::size_t unrecorded_named = 5;

bool is_unnamed_open(std::uint64_t flags) {
    return (flags & O_TMPFILE) == O_TMPFILE;
}

// Whether it is a form of the call that can change anything.
bool may_change(const trace::Call& call, const DiskRequest& request) {
    const trace::Target* target = call.target();
    if (target == nullptr) return false;
    if (request.kind == Asked::write) return target->type == TargetType::regular;
    if (request.kind != Asked::open) return true;
    const std::uint64_t flags = trace::open_flags(call);
    return is_unnamed_open(flags) ||
           ((flags & (O_CREAT | O_TRUNC)) != 0 && target->type <= TargetType::regular);
}

bool overlap(const DiskRequest& a, const DiskRequest& b) {
    return a.offset < b.offset + b.length && b.offset < a.offset + a.length;
}

}  // namespace

DiskRecorder::DiskRecorder(LaunchContext& context, const Streams& streams)
    : Observer(context), log_(context, streams) {
    context.on_power_cut = [this] { log_.stop_output(); };
}

void DiskRecorder::add_to(trace::Plan& plan) const {
    add_disk_calls(context_.directory, plan);
}

bool DiskRecorder::acts_inside(const trace::Call& call) const {
    return std::ranges::any_of(
        *call.targets, [&](const trace::Target& it) { return log_.inside(it.path).has_value(); });
}

bool DiskRecorder::must_wait(const trace::Call& call) const {
    const auto request = running_.empty() ? std::nullopt : disk_request_of(call);
    if (!request || !request->acts_on_one_file() || !may_change(call, *request)) return false;
    const Index node = log_.known_node(call.caller, *call.target());
    if (node == none && !acts_inside(call)) return false;
    return std::ranges::any_of(running_, [&](const auto& entry) {
        const Running& other = entry.second;
        if (entry.first == call.caller.tid || Clock::now() - other.since > longest_wait_in_line)
            return false;
        // A file that is not known may be one that the other call is making.
        if (other.request.changes_names() && (request->changes_names() || node == none))
            return true;
        return request->changes_disk() && other.request.changes_disk() &&
               node == other.change.node && overlap(*request, other.request);
    });
}

void DiskRecorder::note_open(const trace::Call& call, const trace::Target& target) {
    const std::uint64_t flags = trace::open_flags(call);
    const Index node = log_.known_node(call.caller, target);
    if (node != none && (flags & O_ACCMODE) != O_WRONLY && (flags & (O_TRUNC | O_PATH)) == 0)
        log_.writer.catalogue.nodes[node].was_read = true;
    const auto is_inside = [&](const std::string& it) { return log_.inside(it).has_value(); };
    if ((flags & O_ACCMODE) != O_RDONLY && target.type <= TargetType::regular &&
        !is_inside(target.path) && std::ranges::any_of(target.via, is_inside) &&
        !std::exchange(has_noted_link_, true)) {
        context_.note("the program writes to " + target.path +
                      ", which is outside the run directory: no state rolls that back");
    }
}

bool DiskRecorder::begin_on_names(const trace::Call& call, Running& running) {
    power::RecordWriter& writer = log_.writer;
    power::Change& change = running.change;
    const Asked kind = running.request.kind;
    const bool has_source = kind == Asked::link || kind == Asked::rename;
    if (has_source && call.targets->size() != 2) return false;
    const auto from = log_.inside(call.targets->front().path);
    const auto to = log_.inside(call.targets->back().path);
    running.flags = kind == Asked::open    ? trace::open_flags(call)
                    : call.is("renameat2") ? call.args[4]
                                           : 0;
    if (!from && !to) return kind == Asked::open && begin_on_file(call, running);
    running.path = to ? *to : *from;
    change.path = writer.path_index(kind == Asked::rename && from ? *from : running.path);
    if (kind == Asked::open && is_unnamed_open(running.flags)) return true;

    if (kind == Asked::remove || (kind == Asked::rename && from)) {
        change.from = writer.observed_entry(*from);
        if (change.from == none || writer.node_at(change.from) == none) return false;
        change.node = writer.node_at(change.from);
    } else if (kind == Asked::link) {
        change.node = log_.node_of(call.caller, call.targets->front());
    }
    if (kind != Asked::remove && to) change.to = writer.observed_entry(*to);
    if (kind == Asked::rename && to) change.to_path = writer.path_index(*to);
    if (change.node != none) log_.scan(change.node);
    if (kind != Asked::open) return change.from != none || change.to != none;

    // It may open a file that has no name, through /proc.
    const bool is_there = change.to != none && writer.node_at(change.to) != none;
    const Index node =
        is_there ? writer.node_at(change.to) : log_.known_node(call.caller, *call.target());
    if (!is_there && (node == none || call.target()->via.empty())) return change.to != none;
    change.node = node;
    change.to = none;
    if ((running.flags & O_TRUNC) != 0) log_.scan(node);
    return true;
}

bool DiskRecorder::begin_on_file(const trace::Call& call, Running& running) {
    const trace::Target& target = *call.target();
    const Asked kind = running.request.kind;
    power::Change& change = running.change;
    change.node = log_.node_of(call.caller, target);
    if (change.node == none) return false;
    running.path = log_.inside(target.path).value_or(target.path);
    change.path = log_.writer.path_index(running.path);
    if (kind == Asked::attributes || kind == Asked::open) return true;
    if (kind != Asked::write && kind != Asked::map) log_.scan(change.node);
    if (kind == Asked::sync) return true;
    if (target.type != TargetType::regular) return false;
    running.file = log_.open(change.node, call.caller, target);
    if (!running.file) return false;
    if (kind == Asked::write) {
        running.place = place_of_write(call, running.request, log_.writer.size_of(change.node));
        running.asked = call.syscall->number == SYS_ioctl ? running.request.length : *call.bytes;
        running.asked = std::min<std::uint64_t>(running.asked, INT64_MAX);
        if (running.place.offset != running.request.offset) running.request = {Asked::write};
    }
    return true;
}

bool DiskRecorder::call_decided(const trace::Call& call, const trace::Action& action) {
    if (std::holds_alternative<trace::Return>(action) ||
        std::holds_alternative<trace::Stall>(action))
        return false;
    const auto request = disk_request_of(call);
    if (!request) return false;
    Running running{call.id, call.caller.pid, Clock::now(), *request};
    if (request->kind == Asked::open && call.target() != nullptr) note_open(call, *call.target());
    if (request->kind == Asked::sync_all) {
        const auto top = power::status_of(context_.directory);
        if (call.target() != nullptr && top && call.target()->id.device != top->st_dev)
            return false;
        log_.scan(none);
    } else if (!request->acts_on_one_file()) {
        if (const auto path = mappings_.call_started(call, *request); !path.empty())
            cannot_record(path, "was synced through io_submit, which the record cannot follow");
        if (request->kind != Asked::sync_mapping) return false;
    } else if (!may_change(call, *request)) {
        return false;
    } else if (!(request->changes_names() ? begin_on_names(call, running)
                                          : begin_on_file(call, running))) {
        // A call on a name that is missing would succeed if another got there first.
        running.only_holds_line = request->changes_names() && acts_inside(call);
        if (!running.only_holds_line) return false;
    }
    running.change.began = log_.writer.size();
    running_.insert_or_assign(call.caller.tid, std::move(running));
    return true;
}

void DiskRecorder::call_returned(const trace::Call& call, long result) {
    if (result == -EIO && call.id == context_.last_injected_call) add_failed_sync(call);
    const auto found = running_.find(call.caller.tid);
    if (found == running_.end() || found->second.call != call.id) return;
    Running running = std::move(running_.extract(found).mapped());
    if (result >= 0) complete(running, &call, result);
}

void DiskRecorder::abandon(const std::function<bool(pid_t, const Running&)>& is_gone) {
    for (auto it = running_.begin(); it != running_.end();) {
        const auto next = std::next(it);
        if (is_gone(it->first, it->second)) complete(running_.extract(it).mapped(), nullptr, 0);
        it = next;
    }
}

void DiskRecorder::thread_ended(const trace::Caller& thread) {
    abandon([&](pid_t tid, const Running&) { return tid == thread.tid; });
}

void DiskRecorder::program_started(const trace::Caller& process) {
    process_ended(process, {});
}

void DiskRecorder::process_ended(const trace::Caller& process, sys::Exit /*exit*/) {
    abandon([&](pid_t, const Running& running) { return running.pid == process.pid; });
    mappings_.process_ended(process.pid);
}

void DiskRecorder::cannot_record(const std::string& path, const std::string& why) {
    unrecorded_.emplace(path, why);
}

void DiskRecorder::finish() {
    abandon([](pid_t, const Running&) { return true; });
    log_.scan(none);
    log_.count_output();
    const bool has_helpers = context_.setting.has_helpers || context_.scenario.is_server();
    for (const std::string& path : log_.writer.finish(has_helpers))
        cannot_record(
            path,
            "was changed in a way that the record of the program's calls does not account for");
    std::size_t count = 0;
    for (const auto& [path, why] : unrecorded_) {
        if (++count > unrecorded_named) break;
        context_.seen.unimitated.push_back(
            fmt::format("no state of the disk can be built: {} {}", path, why));
    }
    context_.seen.is_recorded = unrecorded_.empty();
}

}  // namespace faultrun::run
