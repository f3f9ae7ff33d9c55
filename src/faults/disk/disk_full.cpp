// `disk-full`: a disk with a fixed number of free pages, counted as tmpfs counts them.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "faults/disk/disk_space.hpp"
#include "faults/disk/file_system_event.hpp"
#include "faults/disk/mapped_holes.hpp"
#include "faults/disk/page_ledger.hpp"
#include "faults/engine/fault_handler.hpp"
#include "sys/fd.hpp"
#include "sys/glob.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/decode/buffers.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::faults {

namespace {

// Deleted files whose space is not yet free each cost the tracer a descriptor.
constexpr std::size_t deleted_before_sweep = 64;

// A disk that is to be full at its first write must be so too for a program that writes through a
// mapping or by AIO. Those calls are not counted, so `nth` keeps its meaning.
std::optional<Matcher> indirect_writes(const Context& context) {
    const model::Timing& timing = context.timing;
    model::Selector selector = context.matcher.selector();
    if (selector.path.empty() || std::ranges::count(selector.families, Family::write) == 0 ||
        timing.after || timing.nth || timing.last || timing.probability)
        return std::nullopt;
    selector.families.clear();
    selector.syscalls = {SYS_mmap, SYS_io_submit};
    return Matcher(std::move(selector), context.directory);
}

bool may_write(const Call& call) {
    if (call.syscall->number == SYS_mmap)
        return (call.args[3] & MAP_SHARED) != 0 && (call.args[2] & PROT_WRITE) != 0;
    return std::ranges::count(trace::aio_requests(call), Family::write,
                              &trace::AioRequest::family) > 0;
}

class DiskFull final : public FileSystemEvent {
public:
    DiskFull(std::uint64_t free_bytes, const Context& context)
        : FileSystemEvent(context),
          disk_(context.matcher.path()),
          ledger_(free_bytes),
          indirect_writes_(indirect_writes(context)) {}

    void add_to(Plan& plan) const override {
        FileSystemEvent::add_to(plan);
        if (indirect_writes_) indirect_writes_->add_to(plan);
        plan.add_calls(trace::syscalls_of({}, {"fallocate"}));
    }

    Plan lasting_plan() const override {
        using enum Family;
        return lasting_plan_for(
            {trace::Interest::Among::paths,
             trace::syscalls_of({write, open, truncate, remove}, {"statfs", "fstatfs", "mmap"}),
             [this](const Target& target) { return disk_.covers(target.path); }});
    }

    Plan mapping_plan() const override { return MappedHoles::plan(); }

    bool counts(const Call& /*call*/, const Target* target) const override {
        return !began_ && target != nullptr && target->is_file() &&
               target->type != Target::Type::device;
    }

    bool begins_before(const Call& call) const override {
        return indirect_writes_ && indirect_writes_->match(call, context_.host) && may_write(call);
    }

    std::optional<Firing> fire(const Call& /*call*/, const Target* target) override {
        if (disk_.empty()) {
            disk_ = PathPattern(sys::glob_escape(target->path), "/");
            only_file_ = *target;
        }
        begin();
        return Firing{};
    }

    bool begin() override {
        activate(only_file_ ? &*only_file_ : nullptr);
        for (const Held& held : held_descriptors(context_.world, Target::Type::regular)) {
            if (is_on_disk(held.target)) enter(held.holder, held.target);
        }
        follow_mappings();
        return true;
    }

    void end() override {
        active_ = false;
        holes_.end();
    }

    void amend_signal(const Caller& thread, siginfo_t& info) override {
        holes_.amend_signal(thread, info);
    }

    Decision govern(const Call& call) override {
        note_limits(call);
        if (!began_) return {.wants_result = call.is("fallocate") && call.target() != nullptr};
        if (holes_.call_started(call)) return {.wants_result = true};
        if (AsyncIo::concerns(call)) {
            return aio_.govern(call, [&](const auto& request, const Target& file) {
                return judge(call, request, file);
            });
        }
        if (!active_ || call.syscall->family == Family::wait || call.target() == nullptr) return {};
        note_touch(call);
        if (const int error = clone_error(disk_, call); error != 0) return {trace::Return{-error}};
        if (crosses_edge(disk_, call)) return fail(call, EXDEV);
        const Target& file =
            call.syscall->family == Family::rename ? call.targets->back() : call.targets->front();
        if (call.is("statfs") || call.is("fstatfs"))
            return {.wants_result = disk_.covers(file.path)};
        if (!is_on_disk(file)) return {};
        switch (call.syscall->family) {
            case Family::write: return govern_write(call, file);
            case Family::truncate:
                holes_.reclaim();
                if (call.is("fallocate")) return govern_fallocate(call, file);
                return follow(call, file);
            case Family::open:
                return (trace::open_flags(call) & O_TRUNC) != 0 ? follow(call, file) : Decision{};
            case Family::rename:
            case Family::remove: return follow(call, file);
            default: break;
        }
        if (!call.is("mmap") || (call.args[3] & MAP_SHARED) == 0) return {};
        // Once it is populated, a mapping no longer shows which pages were holes.
        enter(call.caller, file);
        return {.wants_result = true};
    }

    Amended amend(const Call& call, long result) override {
        if (AsyncIo::concerns(call)) return aio_.amend(call, result);
        holes_.call_returned(call, result);
        if (active_ && result >= 0 && call.is("mmap") && (call.args[3] & MAP_SHARED) != 0 &&
            call.target() != nullptr && is_on_disk(*call.target())) {
            enter(call.caller, *call.target());
            holes_.add(call, result, open_target(call.caller, *call.target(), O_RDONLY));
        }
        if (!began_ && result == 0 && call.is("fallocate") && call.target() != nullptr &&
            (call.args[1] & FALLOC_FL_PUNCH_HOLE) == 0) {
            reserved_[call.target()->id].push_back({call.args[2], call.args[2] + call.args[3]});
        }
        if (active_ && result == 0 && (call.is("statfs") || call.is("fstatfs"))) amend_statfs(call);
        auto entry = pending_.extract(call.id);
        if (!entry) return {result};
        Pending& pending = entry.mapped();
        const std::uint64_t free_before = ledger_.free_bytes();
        settle(call, pending, result);
        if (ledger_.free_bytes() > free_before) holes_.protect_all(pending.file.id);
        if (!pending.refused) return {result};
        return {result, call.target(), result_of(call, result)};
    }

private:
    // A call whose result changes the ledger.
    struct Pending {
        Target file;
        std::uint64_t offset = 0;
        std::vector<Extent> taken;
        sys::Fd pin;           // Keeps the inode number from being used again.
        bool refused = false;  // In whole or in part.
    };

    bool is_on_disk(const Target& file) const {
        return file.type == Target::Type::regular && disk_.covers(file.path);
    }

    void note_touch(const Call& call) {
        if (touched_ || std::ranges::none_of(
                            *call.targets, [&](const Target& it) { return disk_.covers(it.path); }))
            return;
        touched_ = true;
        context_.host.touched(context_.fault);
    }

    void follow_mappings() {
        for (const Caller& process : context_.world.processes()) {
            if (std::ranges::none_of(proc::mappings(process.tid), &sys::Region::shared)) continue;
            for (const Mapping& mapping : mappings_in(disk_, process, context_.world)) {
                if (!mapping.region.shared) continue;
                sys::Fd opened = open_target(process, mapping.file, O_RDONLY);
                if (mapping.file.fd < 0 &&
                    trace::describe_path(mapping.file.path).id != mapping.file.id) {
                    opened.reset();
                    context_.world.pause();
                    ledger_.enter(mapping.file.id,
                                  space_behind(context_.world, process.pid, mapping.region));
                }
                enter(process, mapping.file);
                holes_.add(process, mapping, std::move(opened));
            }
        }
        holes_.protect_all();
    }

    // What an AIO request gives, if the disk changes that.
    std::optional<long> judge(const Call& call, const trace::AioRequest& request,
                              const Target& file) {
        if (!active_ || !is_on_disk(file)) return std::nullopt;
        note_touch(call);
        if (request.family != Family::write) return std::nullopt;
        const std::uint64_t offset = trace::write_offset(call.caller, request, file);
        const std::uint64_t room = room_for(call.caller, file, {offset, offset + request.bytes()});
        ledger_.take(file.id, {offset, offset + room});
        if (room == request.bytes()) return std::nullopt;
        return room == 0 ? -ENOSPC : static_cast<long>(room);
    }

    void enter(const Caller& caller, const Target& file) {
        if (ledger_.knows(file.id)) return;
        sys::Fd opened = open_target(caller, file, O_RDONLY);
        ledger_.enter(file.id, space_of(opened, *file.size, reserved_[file.id]));
        reserved_.erase(file.id);
        if (is_deleted(opened)) deleted_[file.id] = std::move(opened);
    }

    Decision follow(const Call& call, const Target& file) {
        enter(call.caller, file);
        pending_[call.id] = {.file = file, .pin = open_target(call.caller, file, O_PATH)};
        return {.wants_result = true};
    }

    Decision fail(const Call& call, int error) {
        pending_[call.id].refused = true;
        return {trace::Return{-error}};
    }

    std::uint64_t room_for(const Caller& caller, const Target& file, Extent extent) {
        enter(caller, file);
        if (ledger_.room_for(file.id, extent) < extent.end - extent.begin) find_space();
        return ledger_.room_for(file.id, extent);
    }

    // A transfer at the end of its source writes nothing, however much it asks for.
    std::uint64_t bytes_to_write(const Call& call) const {
        const Target& source = call.targets->back();
        std::uint64_t count = std::min<std::uint64_t>(*call.bytes, INT32_MAX);
        if (!source.is_source) return count;
        if (source.type == Target::Type::regular) {
            return std::min(count, trace::bytes_left_in(call, source));
        }
        context_.world.in_process(call.caller.pid, [&](Remote& remote) {
            const int ready = trace::queued_bytes(remote, source.fd, FIONREAD);
            if (ready > 0 || trace::poll_now(remote, source.fd, 0) == POLLHUP) {
                count = std::min<std::uint64_t>(count, ready);
            }
        });
        return count;
    }

    Decision govern_write(const Call& call, const Target& file) {
        if (pending_.contains(call.id) || !has_access(call)) return {};
        const auto offset = trace::write_offset(call, file);
        const std::uint64_t count = bytes_to_write(call);
        if (!offset || count == 0) return {};
        const std::uint64_t room = room_for(call.caller, file, {*offset, *offset + count});
        if (room == 0) return fail(call, ENOSPC);
        pending_[call.id] = {.file = file,
                             .offset = *offset,
                             .taken = ledger_.take(file.id, {*offset, *offset + room}),
                             .refused = room < count};
        return {room < count ? trace::Action{trace::Shorten{room}} : trace::Proceed{}, true};
    }

    Decision govern_fallocate(const Call& call, const Target& file) {
        if ((call.args[1] & FALLOC_FL_PUNCH_HOLE) != 0) return follow(call, file);
        const Extent extent{call.args[2], call.args[2] + call.args[3]};
        if (extent.end <= extent.begin || access_mode(call.caller, file.fd) == O_RDONLY) return {};
        if (room_for(call.caller, file, extent) < call.args[3]) return fail(call, ENOSPC);
        pending_[call.id] = {.file = file, .taken = ledger_.take(file.id, extent)};
        return {.wants_result = true};
    }

    void settle(const Call& call, Pending& pending, long result) {
        const FileId id = pending.file.id;
        const Family family = call.syscall->family;
        if (result < 0 || family == Family::write) {
            const std::uint64_t used = result > 0 ? pending.offset + result : 0;
            for (const Extent& taken : pending.taken) {
                ledger_.release(id, {std::max(taken.begin, used), taken.end});
            }
        } else if (family == Family::open) {
            ledger_.release(id, {0, UINT64_MAX});
        } else if (call.is("fallocate")) {
            if (pending.pin) ledger_.release(id, {call.args[2], call.args[2] + call.args[3]});
        } else if (family == Family::truncate) {
            if (call.args[1] <= *pending.file.size) ledger_.release(id, {call.args[1], UINT64_MAX});
        } else if (is_deleted(pending.pin)) {
            deleted_[id] = std::move(pending.pin);
            if (deleted_.size() % deleted_before_sweep == 0) sweep();
        }
    }

    void find_space() {
        holes_.reclaim();
        sweep();
    }

    // Frees the space of deleted files that nobody has open or mapped any more.
    void sweep() {
        if (deleted_.empty()) return;
        std::set<std::uint64_t> in_use;
        for (const Held& held : held_descriptors(context_.world, Target::Type::regular)) {
            if (is_on_disk(held.target)) in_use.insert(held.target.id.inode);
        }
        for (const Caller& process : context_.world.processes()) {
            for (const auto& mapping : proc::mappings(process.tid)) {
                if (deleted_.contains({mapping.device, mapping.inode}) ||
                    disk_.covers(mapping.path))
                    in_use.insert(mapping.inode);
            }
        }
        std::erase_if(deleted_, [&](const auto& entry) {
            if (in_use.contains(entry.first.inode)) return false;
            // A file made with O_TMPFILE may have been given a name since.
            if (is_deleted(entry.second)) ledger_.forget(entry.first);
            return true;
        });
    }

    void amend_statfs(const Call& call) {
        auto info = trace::peek<struct statfs>(call.caller.tid, call.args[1]);
        if (!info || call.target() == nullptr || !disk_.covers(call.target()->path)) return;
        find_space();
        info->f_blocks = info->f_blocks * info->f_bsize / page_size;
        info->f_bsize = info->f_frsize = page_size;
        info->f_bfree = info->f_bavail = ledger_.free_bytes() / page_size;
        trace::poke(call.caller.tid, call.args[1], *info);
    }

    PathPattern disk_;
    std::optional<Target> only_file_;  // Without a `path`, the disk holds just this.
    PageLedger ledger_;
    std::optional<Matcher> indirect_writes_;
    MappedHoles holes_{context_, ledger_, [this] { find_space(); }};
    bool touched_ = false;
    std::map<FileId, std::vector<Extent>> reserved_;
    std::map<FileId, sys::Fd> deleted_;
    std::map<std::uint64_t, Pending> pending_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::DiskFull& spec, const Context& context) {
    return std::make_unique<DiskFull>(spec.bytes, context);
}

}  // namespace faultrun::faults
