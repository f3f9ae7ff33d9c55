// The part of DiskRecorder that turns a call which has ended into changes.

#include <fcntl.h>
#include <sys/syscall.h>

#include <cstdio>

#include "power/record/real_files.hpp"
#include "run/power/disk_recorder.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using power::ChangeKind;
using power::Index;
using power::none;
using Asked = DiskRequest::Kind;

std::uint64_t size_now(const sys::Fd& file) {
    power::Status status{};
    ::fstat(file.get(), &status);
    return status.st_size;
}

}  // namespace

void DiskRecorder::add_failed_sync(const trace::Call& call) {
    const Fault& fault = context_.scenario.faults.at(context_.launch().injections.back().fault);
    if (!std::holds_alternative<WritebackFailed>(fault.effect)) return;
    for (const trace::Target& target : *call.targets) {
        power::Change change{.kind = ChangeKind::failed_sync,
                             .node = log_.node_of(call.caller, target)};
        if (change.node == none) continue;
        log_.scan(change.node);
        change.path = log_.writer.path_index(log_.inside(target.path).value_or(target.path));
        change.site = log_.site_of(call, change);
        log_.add(change);
    }
}

void DiskRecorder::complete_on_names(Running& running, const trace::Call* call, long result) {
    power::RecordWriter& writer = log_.writer;
    power::Change& change = running.change;
    const Asked kind = running.request.kind;
    const auto with_site = [&](ChangeKind made) {
        change.kind = made;
        if (call != nullptr) change.site = log_.site_of(*call, change);
        return change;
    };
    if (kind == Asked::open && change.node != none) {
        const bool was_made = call != nullptr || [&] {
            const auto status = power::status_of(context_.directory + '/' + running.path);
            return status && status->st_size == 0;
        }();
        if (was_made && (running.flags & O_TRUNC) != 0 && writer.size_of(change.node) > 0)
            log_.add_resize(with_site(ChangeKind::resize), 0);
        return;
    }
    const std::string real = kind == Asked::open && call != nullptr
                                 ? trace::proc::fd_path(call->caller.tid, static_cast<int>(result))
                                 : context_.directory + '/' + running.path;
    const auto status = power::status_of(real);
    const bool is_in_place = status && writer.find(status->st_dev, status->st_ino) == change.node;
    if (kind == Asked::open || kind == Asked::make) {
        if (!status || (call == nullptr && change.to == none)) return;
        const bool may_be_random =
            kind == Asked::open && (change.to == none || (running.flags & O_EXCL) != 0);
        change.node = writer.add_node(real, *status, may_be_random ? "" : running.path);
        if (change.to != none) log_.add(with_site(ChangeKind::create));
    } else if (call == nullptr && is_in_place == (change.to == none)) {
        return;
    } else if (change.node == none) {
        cannot_record(running.path,
                      "came from outside the run directory, where nothing is recorded: have the "
                      "program make its temporary files in there, as with TMPDIR");
        writer.observed_entry(running.path);
    } else if (change.to == none) {
        log_.add(with_site(ChangeKind::remove));
    } else if (kind == Asked::link || writer.node_at(change.to) != change.node) {
        change.swaps = kind == Asked::rename && (running.flags & RENAME_EXCHANGE) != 0;
        log_.add(with_site(kind == Asked::link ? ChangeKind::link : ChangeKind::rename));
    }
}

void DiskRecorder::complete_allocation(const Running& running, const trace::Call& call) {
    const std::uint64_t size = size_now(*running.file);
    power::Change change = running.change;
    const int mode = call.int_arg(1);
    if ((mode & (FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE)) != 0)
        return cannot_record(running.path, "had its blocks moved by fallocate");
    if (size != log_.writer.size_of(change.node)) log_.add_resize(change, size);
    if ((mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)) == 0) return;
    change.kind = ChangeKind::write;
    change.bytes = power::Extent{call.args[2], call.args[3]}.clipped(0, size);
    if (change.bytes.length > 0) log_.add(change);
    log_.scan(change.node);
}

void DiskRecorder::complete(Running& running, const trace::Call* call, long result) {
    if (running.only_holds_line) return;
    if (running.request.changes_names()) return complete_on_names(running, call, result);
    power::Change& change = running.change;
    const Asked kind = running.request.kind;
    if (call == nullptr && kind != Asked::write && kind != Asked::truncate &&
        kind != Asked::allocate)
        return;
    change.kind = kind == Asked::attributes                            ? ChangeKind::attributes
                  : kind == Asked::write || kind == Asked::map         ? ChangeKind::write
                  : kind == Asked::truncate || kind == Asked::allocate ? ChangeKind::resize
                                                                       : ChangeKind::sync;
    if (call != nullptr) change.site = log_.site_of(*call, change);
    if (kind == Asked::write) {
        const bool is_counted = call != nullptr && call->syscall->number != SYS_ioctl;
        const WritePlace& place = running.place;
        const std::uint64_t end =
            log_.add_write(change, *running.file, place.offset,
                           place.offset + (is_counted ? result : running.asked));
        if (!is_counted || !place.syncs || end == place.offset) return;
        change.kind = ChangeKind::sync;
        change.data_only = place.data_only;
        change.began = log_.writer.size();
        change.bytes.offset = power::page_start(place.offset);
        change.bytes.length = power::page_end(end) - change.bytes.offset;
        log_.add(change);
    } else if (kind == Asked::allocate && call != nullptr) {
        complete_allocation(running, *call);
    } else if (change.kind == ChangeKind::resize) {
        const std::uint64_t size = size_now(*running.file);
        if (size > 0 || log_.writer.size_of(change.node) > 0) log_.add_resize(change, size);
    } else if (kind == Asked::attributes) {
        const trace::Target& target = *call->target();
        const std::string real =
            target.fd >= 0 ? trace::proc::fd_path(call->caller.tid, target.fd) : target.path;
        const auto status = power::status_of(real);
        if (!status || log_.writer.find(status->st_dev, status->st_ino) != change.node) return;
        std::vector<power::Attributes>& all = log_.writer.catalogue.attributes;
        change.other = static_cast<Index>(all.size());
        all.push_back(power::attributes_of(real, *status));
        log_.add(change);
    } else if (kind == Asked::map) {
        mappings_.mapped(*call, result, change, running.file);
    } else if (kind == Asked::sync_mapping) {
        mappings_.synced(*call, change);
    } else {
        change.data_only = call->is("fdatasync");
        log_.add(change);
    }
}

}  // namespace faultrun::run
