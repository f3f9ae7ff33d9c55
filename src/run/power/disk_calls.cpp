#include "run/power/disk_calls.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <map>

#include "sys/files.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using sys::Family;
using Request = DiskRequest::Kind;

// Older headers lack it.
constexpr std::uint64_t write_no_append = 0x20;

const std::map<int, Request>& disk_calls() {
    static const auto calls = [] {
        std::map<int, Request> all;
        const auto add = [&](Request kind, std::initializer_list<Family> families,
                             std::initializer_list<std::string_view> names) {
            for (const int number : trace::syscalls_of(families, names)) all.emplace(number, kind);
        };
        add(Request::open, {Family::open}, {});
        add(Request::make, {Family::mkdir}, {"symlink", "symlinkat", "mknod", "mknodat", "bind"});
        add(Request::link, {}, {"link", "linkat"});
        add(Request::remove, {Family::remove}, {});
        add(Request::rename, {Family::rename}, {});
        add(Request::attributes, {},
            {"chmod",      "fchmod",      "fchmodat",     "fchmodat2",    "chown",
             "fchown",     "lchown",      "fchownat",     "utime",        "utimes",
             "futimesat",  "utimensat",   "setxattr",     "lsetxattr",    "fsetxattr",
             "setxattrat", "removexattr", "lremovexattr", "fremovexattr", "removexattrat"});
        add(Request::truncate, {}, {"truncate", "ftruncate"});
        add(Request::allocate, {}, {"fallocate"});
        add(Request::write, {},
            {"write", "pwrite64", "writev", "pwritev", "pwritev2", "sendfile", "splice",
             "copy_file_range", "ioctl"});
        add(Request::sync, {}, {"fsync", "fdatasync"});
        add(Request::map, {}, {"mmap"});
        add(Request::sync_all, {}, {"sync", "syncfs"});
        add(Request::sync_mapping, {}, {"msync"});
        add(Request::protect, {}, {"mprotect", "pkey_mprotect"});
        add(Request::unmap, {}, {"munmap"});
        add(Request::submit, {}, {"io_submit"});
        return all;
    }();
    return calls;
}

std::optional<std::uint64_t> named_offset(const trace::Call& call) {
    if (call.syscall->offset == sys::no_arg) return std::nullopt;
    const std::uint64_t value = call.args[call.syscall->offset];
    if (call.syscall->buffer == sys::Buffer::transfer)
        return trace::peek<std::uint64_t>(call.caller.tid, value);
    return value <= INT64_MAX ? std::optional(value) : std::nullopt;
}

std::optional<DiskRequest> write_request(const trace::Call& call) {
    DiskRequest request{Request::write};
    if (call.syscall->number != SYS_ioctl) {
        if (const auto offset = named_offset(call))
            request = {Request::write, *offset, std::min<std::uint64_t>(*call.bytes, INT32_MAX)};
        return request;
    }
    if (!trace::is_clone(call)) return std::nullopt;
    if (static_cast<unsigned>(call.args[1]) == FICLONE) return request;
    const auto range = trace::peek<file_clone_range>(call.caller.tid, call.args[2]);
    if (!range || range->dest_offset > INT64_MAX) return std::nullopt;
    const bool is_to_end = range->src_length == 0 || range->src_length > INT64_MAX;
    return DiskRequest{Request::write, range->dest_offset,
                       is_to_end ? INT64_MAX : range->src_length};
}

}  // namespace

void add_disk_calls(const std::string& directory, trace::Plan& plan) {
    trace::Interest interest{
        .among = trace::Interest::Among::paths, .wants = [&directory](const trace::Target& target) {
            return target.path == directory || sys::is_beneath(target.path, directory);
        }};
    for (const auto& [number, kind] : disk_calls()) {
        if (kind == Request::protect) {
            plan.watches.push_back(
                {number, {}, trace::Condition{2, trace::Condition::Test::has_bits, PROT_WRITE}});
        } else if (DiskRequest{kind}.acts_on_one_file()) {
            interest.syscalls.push_back(number);
        } else {
            plan.add_calls({number});
        }
    }
    plan.interests.push_back(std::move(interest));
}

std::optional<DiskRequest> disk_request_of(const trace::Call& call) {
    const auto found = disk_calls().find(call.syscall->number);
    if (found == disk_calls().end()) return std::nullopt;
    const Request kind = found->second;
    if (kind == Request::write) return write_request(call);
    if (kind == Request::map && (call.args[3] & MAP_SHARED) == 0) return std::nullopt;
    if (kind == Request::sync_mapping && !call.is_typical()) return std::nullopt;
    return DiskRequest{kind};
}

WritePlace place_of_write(const trace::Call& call, const DiskRequest& request, std::uint64_t size) {
    if (call.syscall->number == SYS_ioctl) return {request.offset};
    const trace::proc::FdInfo info = trace::proc::fd_info(call.caller.tid, call.target()->fd);
    const std::uint64_t own = call.is("pwritev2") ? call.flags() : 0;
    // Even pwrite appends to a file that was opened with O_APPEND.
    const bool appends =
        ((info.flags & O_APPEND) != 0 && (own & write_no_append) == 0) || (own & RWF_APPEND) != 0;
    const bool syncs_all = (info.flags & O_SYNC) == O_SYNC || (own & RWF_SYNC) != 0;
    return {appends                             ? size
            : request.length != power::file_end ? request.offset
                                                : info.position,
            syncs_all || (info.flags & O_DSYNC) != 0 || (own & RWF_DSYNC) != 0, !syncs_all};
}

}  // namespace faultrun::run
