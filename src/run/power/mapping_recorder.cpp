#include "run/power/mapping_recorder.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>

#include "trace/core/mappings.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/aio.hpp"

namespace faultrun::run {

void MappingRecorder::mapped(const trace::Call& call, std::uint64_t address,
                             const power::Change& cause, const ChangeLog::File& file) {
    const trace::Target& target = *call.target();
    if (!*target.writable) return;
    files_.insert_or_assign(target.id.inode, Mapped{cause, file});
    starts_[{call.caller.pid, address}] = cause.node;
    if ((call.args[2] & PROT_WRITE) != 0) return log_.watch_pages(cause, file);
    has_read_only_ = true;
}

std::vector<MappingRecorder::Part> MappingRecorder::parts_named_by(const trace::Call& call) const {
    std::vector<Part> parts;
    if (files_.empty()) return parts;
    const std::uint64_t page = trace::memory_page();
    const std::uint64_t end = (call.args[0] + call.args[1] + page - 1) / page * page;
    for (const sys::Region& region : trace::file_mappings(call.caller.tid, call.args[0], end)) {
        const auto found = files_.find(region.inode);
        if (found != files_.end() && region.shared && log_.inside(region.path))
            parts.push_back({&found->second, {region.offset, region.end - region.start}});
    }
    return parts;
}

std::string MappingRecorder::submitted(const trace::Call& call) {
    std::string synced;
    for (const trace::AioRequest& request : trace::aio_requests(call)) {
        const auto fd = static_cast<int>(request.block.aio_fildes);
        const auto target = std::ranges::find(*call.targets, fd, &trace::Target::fd);
        if (target == call.targets->end() || request.family == sys::Family::read) continue;
        power::Change cause{.node = log_.node_of(call.caller, *target)};
        const auto file =
            cause.node != power::none ? log_.open(cause.node, call.caller, *target) : nullptr;
        if (!file) continue;
        const std::string path = log_.inside(target->path).value_or(target->path);
        cause.path = log_.writer.path_index(path);
        cause.site = log_.site_of(call, cause);
        log_.watch_pages(cause, file);
        if (request.family == sys::Family::sync ||
            (request.block.aio_rw_flags & (RWF_DSYNC | RWF_SYNC)) != 0 ||
            (trace::proc::fd_info(call.caller.tid, fd).flags & O_DSYNC) != 0)
            synced = path;
    }
    return synced;
}

std::string MappingRecorder::call_started(const trace::Call& call, const DiskRequest& request) {
    using enum DiskRequest::Kind;
    if (request.kind == submit) return submitted(call);
    if (request.kind == unmap) {
        if (const auto start = starts_.extract({call.caller.pid, call.args[0]}))
            log_.scan(start.mapped());
    } else if (request.kind == sync_mapping) {
        for (const Part& part : parts_named_by(call))
            log_.scan(part.mapped->cause.node, part.bytes.offset, part.bytes.end());
    } else if (has_read_only_ && (call.args[2] & PROT_WRITE) != 0) {
        for (const Part& part : parts_named_by(call))
            log_.watch_pages(part.mapped->cause, part.mapped->file);
    }
    return "";
}

void MappingRecorder::synced(const trace::Call& call, power::Change change) {
    for (const Part& part : parts_named_by(call)) {
        change.node = part.mapped->cause.node;
        change.path = part.mapped->cause.path;
        change.bytes = part.bytes;
        change.data_only = true;
        log_.add(change);
    }
}

void MappingRecorder::process_ended(pid_t pid) {
    const auto begin = starts_.lower_bound({pid, 0});
    const auto end = starts_.lower_bound({pid + 1, 0});
    for (auto it = begin; it != end; ++it) log_.scan(it->second);
    starts_.erase(begin, end);
}

}  // namespace faultrun::run
