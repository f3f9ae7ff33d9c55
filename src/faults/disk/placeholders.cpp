#include "faults/disk/placeholders.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "faults/engine/stable_path.hpp"
#include "sys/lookup.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

namespace {

// Calls on a descriptor that the kernel answers without the server.
bool is_local(const sys::Syscall& syscall) {
    constexpr std::array<std::string_view, 19> names{
        "close",      "dup",      "dup2",        "dup3",       "fcntl",
        "flock",      "syncfs",   "fadvise64",   "readahead",  "sync_file_range",
        "listen",     "shutdown", "accept",      "accept4",    "getsockopt",
        "setsockopt", "vmsplice", "getsockname", "getpeername"};
    return sys::contains(names, syscall.name);
}

// Whether a call on an open file gets as far as the server, or is answered or refused before.
bool needs_server(const Call& call, const Target& file, bool is_directory) {
    const Family family = call.syscall->family;
    if (is_local(*call.syscall) || skips_server(call) || call.is("mmap")) return false;
    const int flags = proc::fd_info(call.caller.tid, file.fd).flags;
    if ((flags & O_PATH) != 0) return family == Family::stat || call.is("fchdir");
    if (call.is("lseek")) return call.int_arg(2) != SEEK_SET && call.int_arg(2) != SEEK_CUR;
    if (call.is("ioctl")) {
        const auto request = static_cast<unsigned>(call.args[1]);
        return request != FIOCLEX && request != FIONCLEX && request != FIONBIO &&
               request != FIONREAD;
    }
    if (call.is("fchdir") || call.syscall->name.starts_with("getdents")) return is_directory;
    if (call.is("fallocate") && static_cast<long>(call.args[3]) <= 0) return false;
    if (family == Family::truncate) return (flags & O_ACCMODE) != O_RDONLY;
    if (family != Family::read && family != Family::write) return true;
    return trace::takes_files(call) && !is_directory && *call.bytes > 0 && has_access(call);
}

}  // namespace

bool skips_server(const Call& call) {
    return call.is("statx") && (call.flags() & AT_STATX_DONT_SYNC) != 0;
}

std::vector<int> file_system_calls() {
    std::vector<int> numbers{SYS_msync};
    for (const sys::Syscall& syscall : sys::syscalls()) {
        const bool has_path = syscall.paths[0].path != sys::no_arg;
        if (has_path || (syscall.fd != sys::no_arg && !is_local(syscall)))
            numbers.push_back(syscall.number);
    }
    return numbers;
}

std::vector<Target> Placeholders::replaceable(const Caller& process) const {
    std::vector<Target> files = context_.world.descriptors(process);
    std::erase_if(files, [&](const Target& file) {
        return !file.is_file() || !context_.matcher.path().covers(file.path);
    });
    return files;
}

void Placeholders::replace_descriptors(const Caller& process) {
    for (const Target& file : replaceable(process)) {
        context_.world.in_process(process.pid,
                                  [this, file](Remote& remote) { replace(remote, file); });
    }
}

void Placeholders::replace(Remote& remote, const Target& file) {
    const std::string id = fmt::format("{}-{}", context_.fault, originals_.size());
    const long memory = remote.call(
        SYS_memfd_create, remote.put_string(placeholder_name(id, file.path)), MFD_CLOEXEC);
    trace::checked(memory, "faultrun cannot make a descriptor inside the program");
    const proc::FdInfo info = proc::fd_info(remote.tid(), file.fd);
    const long reopened = remote.call(
        SYS_openat, AT_FDCWD, remote.put_string(fmt::format("/proc/thread-self/fd/{}", memory)),
        (info.flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_PATH)) | O_CLOEXEC);
    const long placeholder = reopened >= 0 ? reopened : memory;
    remote.call(SYS_lseek, placeholder, info.position, SEEK_SET);
    trace::replace_descriptor(remote, file.fd, static_cast<int>(placeholder));
    for (const long fd : {memory, reopened}) remote.call(SYS_close, fd);
    originals_["/memfd:" + placeholder_name(id, "")] = file;
}

const Target* Placeholders::original(std::string_view path) const {
    auto found = originals_.upper_bound(path);
    if (found == originals_.begin()) return nullptr;
    --found;
    return path.starts_with(found->first) ? &found->second : nullptr;
}

// The kernel knows a source's size, and stops at its end without asking.
bool Placeholders::transfers_nothing(const Call& call) const {
    Target source = call.targets->back();
    if (!source.is_source || source.type != Target::Type::regular) return false;
    if (const Target* file = original(source.path)) source.size = file->size;
    return trace::bytes_left_in(call, source) == 0;
}

bool Placeholders::reaches_server(const Call& call, const Target& file) const {
    const Target* replaced = original(file.path);
    const Target::Type type = replaced != nullptr ? replaced->type : file.type;
    return !transfers_nothing(call) && needs_server(call, file, type == Target::Type::directory);
}

}  // namespace faultrun::faults
