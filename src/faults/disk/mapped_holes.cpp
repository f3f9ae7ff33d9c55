#include "faults/disk/mapped_holes.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <set>

#include "trace/core/mappings.hpp"
#include "trace/core/remote.hpp"
#include "trace/decode/aio.hpp"

namespace faultrun::faults {

namespace {

using sys::Region;
using trace::memory_page;
using trace::Span;

// A page fault costs several stops, so while there is space each is granted a block of pages.
constexpr std::uint64_t least_block = 1 << 15;
constexpr std::uint64_t window = 1 << 20;
// Each followed file costs the tracer a descriptor.
constexpr std::size_t files_before_pruning = 64;
constexpr std::size_t open_file_limit = 256;
// Each page fault reads the list of mappings, and the kernel limits its length.
constexpr std::size_t protected_range_limit = 4096;
constexpr int populate_read = 22;   // MADV_POPULATE_READ, of Linux 5.14.
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE
constexpr Extent everywhere{0, UINT64_MAX};

Extent pages_around(std::uint64_t address, std::uint64_t size) {
    const std::uint64_t page = memory_page();
    return {address / page * page, size == 0 ? 0 : (address + size + page - 1) / page * page};
}

Extent extent_in_file(const Region& region) {
    return {region.offset, region.offset + region.end - region.start};
}

std::uint64_t size_of(const sys::Fd& file) {
    struct stat info {};
    return ::fstat(file.get(), &info) == 0 ? pages_around(0, info.st_size).end : UINT64_MAX;
}

// A process that is not traced may have filled the hole.
bool has_data(const sys::Fd& file, Extent extent) {
    std::string bytes(extent.end - extent.begin, '\0');
    return ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(extent.begin)) > 0 &&
           bytes.find_first_not_of('\0') != std::string::npos;
}

bool populates(const Call& call) {
    const int number = call.syscall->number;
    return number == SYS_mlock || number == SYS_mlock2 ||
           (number == SYS_madvise &&
            (call.int_arg(2) == populate_read || call.int_arg(2) == populate_write));
}

// The memory that the kernel is about to use for a call.
std::vector<Span> memory_used_by(const Call& call) {
    if (call.syscall->number == SYS_getrandom || populates(call))
        return {{call.args[0], call.args[1]}};
    if (call.syscall->number != SYS_io_submit) return trace::buffers_of(call);
    std::vector<Span> all;
    for (const trace::AioRequest& request : trace::aio_requests(call))
        std::ranges::copy(request.buffers, std::back_inserter(all));
    return all;
}

bool changes_protection(const Call& call) {
    return call.syscall->number == SYS_mprotect || call.syscall->number == SYS_pkey_mprotect;
}

}  // namespace

Plan MappedHoles::plan() {
    Plan plan;
    plan.add_calls(trace::syscalls_of(
        {Family::read, Family::write},
        {"mprotect", "pkey_mprotect", "mremap", "mlock", "mlock2", "getrandom"}));
    for (const std::uint64_t advice : {populate_read, populate_write})
        plan.watches.push_back(
            {SYS_madvise, {}, {{2, trace::Condition::Test::int_equals, advice}}});
    return plan;
}

MappedHoles::File* MappedHoles::file_of(const Region& region) {
    const auto found = files_.find({region.device, region.inode});
    return region.shared && found != files_.end() && ledger_.knows(found->second.target.id)
               ? &found->second
               : nullptr;
}

void MappedHoles::add(const Caller& process, const Mapping& mapping, sys::Fd opened) {
    if (added_ == 0) context_.world.activate_plan(context_.mapping_plan);
    if (++added_ % files_before_pruning == 0) forget_unmapped();
    File& file = files_[{mapping.region.device, mapping.region.inode}];
    file.target = mapping.file;
    file.target.fd = -1;
    if (opened && files_.size() <= open_file_limit) file.opened = std::move(opened);
    note(file, process.pid, mapping.region, mapping.region.protection());
}

void MappedHoles::add(const Call& call, std::uint64_t address, sys::Fd opened) {
    const Extent addresses = pages_around(address, call.args[1]);
    auto regions = trace::file_mappings(call.caller.tid, addresses.begin, addresses.end);
    if (regions.empty()) return;
    add(call.caller, {std::move(regions[0]), *call.target()}, std::move(opened));
    if ((call.args[3] & (MAP_POPULATE | MAP_LOCKED)) != 0)
        grant_buffer(call.caller, addresses, true);
    protect(call.caller.pid, addresses);
}

void MappedHoles::forget_unmapped() {
    reclaim();
    std::set<FileId> mapped;
    for (const Caller& process : context_.world.processes()) {
        for (const Region& region : trace::file_mappings(process.tid))
            mapped.insert({region.device, region.inode});
    }
    std::erase_if(files_, [&](const auto& entry) { return !mapped.contains(entry.first); });
}

void MappedHoles::note(File& file, pid_t pid, const Region& region, int protection) {
    std::erase_if(file.asked, [&](const Asked& old) {
        return old.pid == pid && old.addresses.begin >= region.start &&
               old.addresses.end <= region.end;
    });
    file.asked.push_back(
        {pid, region.start - region.offset, {region.start, region.end}, protection});
}

// What was asked for from `address` on, as far into the region as that holds.
MappedHoles::Asked MappedHoles::asked_at(const File& file, pid_t pid, const Region& region,
                                         std::uint64_t address) {
    Asked found{0, region.start - region.offset, {address, region.end}, region.protection()};
    if (found.protection != PROT_NONE) return found;
    for (const Asked& asked : file.asked) {
        if (asked.base != found.base || asked.addresses.end <= address) continue;
        const bool covers = asked.addresses.begin <= address;
        found.addresses.end =
            std::min(found.addresses.end, covers ? asked.addresses.end : asked.addresses.begin);
        // Of other processes' wishes the first is taken, since that is the likeliest to be
        // inherited.
        if (covers && (asked.pid == pid || found.pid == 0 || asked.pid == found.pid)) {
            found.pid = asked.pid;
            found.protection = asked.protection;
        }
    }
    return found;
}

bool MappedHoles::may_be_mapped(Extent addresses) const {
    return std::ranges::any_of(files_, [&](const auto& entry) {
        return std::ranges::any_of(entry.second.asked, [&](const Asked& asked) {
            return asked.addresses.begin < addresses.end && addresses.begin < asked.addresses.end;
        });
    });
}

void MappedHoles::protect_all() {
    if (files_.empty()) return;
    context_.world.pause();
    for (const Caller& process : context_.world.processes()) protect(process.pid, everywhere);
}

void MappedHoles::protect_all(FileId file) {
    if (full_ &&
        std::ranges::any_of(files_, [&](const auto& it) { return it.second.target.id == file; }))
        protect_all();
}

void MappedHoles::protect(pid_t pid, Extent addresses, bool holes_too) {
    context_.world.in_process(pid, [this, pid, addresses, holes_too](Remote& remote) {
        const auto regions = trace::file_mappings(remote.tid());
        const auto pieces = std::ranges::count_if(
            regions, [&](const Region& it) { return file_of(it) != nullptr; });
        for (Region region : regions) {
            const File* file = file_of(region);
            if (file == nullptr || region.end <= addresses.begin || region.start >= addresses.end)
                continue;
            region.clip(addresses.begin, addresses.end);
            if (!protect(remote, pid, region, *file, holes_too && full_) ||
                std::cmp_greater(pieces, protected_range_limit))
                give_up(*file);
        }
    });
}

bool MappedHoles::protect(Remote& remote, pid_t pid, const Region& region, const File& file,
                          bool holes_too) {
    bool done = true;
    const auto set = [&](std::uint64_t begin, std::uint64_t end, int protection) {
        if (begin < end && protection != region.protection())
            done = done && remote.call(SYS_mprotect, begin, end - begin, protection) == 0;
    };
    for (std::uint64_t at = region.start; at < region.end;) {
        const Asked asked = asked_at(file, pid, region, at);
        const Extent extent{at - asked.base, asked.addresses.end - asked.base};
        for (const Extent& hole :
             holes_too ? ledger_.holes(file.target.id, extent) : std::vector<Extent>{}) {
            const Extent pages = pages_around(asked.base + hole.begin, hole.end - hole.begin);
            set(at, pages.begin, asked.protection);
            set(pages.begin, pages.end, PROT_NONE);
            at = pages.end;
        }
        set(at, asked.addresses.end, asked.protection);
        at = asked.addresses.end;
    }
    return done;
}

void MappedHoles::give_up(const File& file) {
    if (!full_) return;
    context_.host.cannot_imitate(
        fmt::format("the holes in the mapping of {} are too scattered to follow, so stores into "
                    "mappings took no more space: on a real full disk they raise SIGBUS",
                    context_.shown(file.target.path)));
    context_.world.at(context_.world.now(), [this] { end(); });
}

void MappedHoles::end() {
    if (std::exchange(full_, false)) protect_all();
}

// Returns how many bytes from the start of `extent` the file now has pages for.
std::uint64_t MappedHoles::grant(File& file, Extent extent, bool is_used) {
    const FileId id = file.target.id;
    if (ledger_.room_for(id, extent) < extent.end - extent.begin) free_space_();
    if (!ledger_.knows(id)) return 0;
    const std::uint64_t room = ledger_.room_for(id, extent);
    const std::vector<Extent> taken = ledger_.take(id, {extent.begin, extent.begin + room});
    if (!is_used && file.opened) file.ahead.insert(file.ahead.end(), taken.begin(), taken.end());
    return room;
}

void MappedHoles::reclaim() {
    bool found = false;
    for (auto& [id, file] : files_) {
        for (const Extent& extent : std::exchange(file.ahead, {})) {
            const auto seek = [&, fd = file.opened.get()](std::uint64_t from, int whence) {
                const off_t to = ::lseek(fd, static_cast<off_t>(from), whence);
                return to < 0 ? extent.end : std::min<std::uint64_t>(to, extent.end);
            };
            for (std::uint64_t at = extent.begin; at < extent.end;) {
                const std::uint64_t data = seek(at, SEEK_DATA);
                ledger_.release(file.target.id, {at, data});
                found = found || data > at;
                at = std::max(seek(data, SEEK_HOLE), data + 1);
            }
        }
    }
    if (found && full_) protect_all();
}

void MappedHoles::grant_buffer(const Caller& thread, Extent addresses, bool is_used) {
    for (const Region& region : trace::file_mappings(thread.tid, addresses.begin, addresses.end)) {
        File* file = file_of(region);
        if (file == nullptr) continue;
        context_.host.touched(context_.fault);
        Extent extent = extent_in_file(region);
        extent.end = std::min(extent.end, size_of(file->opened));
        if (extent.begin < extent.end) grant(*file, extent, is_used);
    }
}

bool MappedHoles::call_started(const Call& call) {
    if (files_.empty() || !full_) return false;
    if (changes_protection(call) || call.syscall->number == SYS_mremap) {
        const Extent addresses =
            pages_around(call.args[0], std::max<std::uint64_t>(call.args[1], 1));
        if (!may_be_mapped(addresses)) return false;
        // mremap takes only what has one protection throughout.
        if (!changes_protection(call)) protect(call.caller.pid, addresses, false);
        return true;
    }
    for (const Span& buffer : memory_used_by(call)) {
        const Extent addresses = pages_around(buffer.address, buffer.size);
        if (!may_be_mapped(addresses)) continue;
        // A read may fill less than its buffer.
        grant_buffer(call.caller, addresses,
                     populates(call) || call.syscall->family == Family::write);
        protect(call.caller.pid, addresses);
    }
    return false;
}

void MappedHoles::call_returned(const Call& call, long result) {
    const bool remaps = call.syscall->number == SYS_mremap;
    if (files_.empty() || !full_ || !(remaps || changes_protection(call))) return;
    const Extent old = pages_around(call.args[0], std::max<std::uint64_t>(call.args[1], 1));
    if (!may_be_mapped(old)) return;
    const Extent addresses = remaps && result >= 0 ? pages_around(result, call.args[2]) : old;
    for (const Region& region :
         trace::file_mappings(call.caller.tid, addresses.begin, addresses.end)) {
        File* file = file_of(region);
        if (file != nullptr && result >= 0)
            note(*file, call.caller.pid, region, region.protection());
    }
    protect(call.caller.pid, addresses);
}

void MappedHoles::amend_signal(const Caller& thread, siginfo_t& info) {
    const auto address = reinterpret_cast<std::uint64_t>(info.si_addr);
    const Extent page = pages_around(address, 1);
    if (info.si_signo != SIGSEGV || info.si_code != SEGV_ACCERR || !may_be_mapped(page)) return;
    const auto regions = trace::file_mappings(thread.tid, page.begin, page.end);
    File* file = regions.empty() ? nullptr : file_of(regions[0]);
    if (file == nullptr) return;
    const Region& region = regions[0];
    if (region.protection() != PROT_NONE) {
        // The page may have been granted since the fault. If it faults again, the program is at
        // fault.
        const bool is_second = std::exchange(retried_[thread.tid], address) == address;
        if (is_second) retried_.erase(thread.tid);
        if (!is_second) info.si_signo = 0;
        return;
    }
    if (!full_ || asked_at(*file, thread.pid, region, page.begin).protection == PROT_NONE) return;
    const Extent extent = extent_in_file(region);
    const std::uint64_t size = size_of(file->opened);
    if (extent.begin >= size) return force_bus_error(context_.world, thread, info);
    context_.host.touched(context_.fault);
    if (grant(*file, extent, true) < memory_page()) {
        if (!has_data(file->opened, extent)) {
            record_bus_error(context_, thread, file->target);
            return force_bus_error(context_.world, thread, info);
        }
        ledger_.enter(file->target.id, {extent});
    }
    const std::uint64_t block = std::bit_floor(std::min(window, ledger_.free_bytes() / 2));
    if (file->opened && block >= std::max(least_block, memory_page())) {
        const std::uint64_t first = extent.begin / block * block;
        grant(*file, {first, std::min(first + block, size)}, false);
    }
    protect(thread.pid, {page.begin - std::min(page.begin, window), page.begin + window});
    info.si_signo = 0;
}

}  // namespace faultrun::faults
