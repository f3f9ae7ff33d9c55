#include "trace/decode/decoder.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "sys/fd.hpp"
#include "sys/long_path.hpp"
#include "trace/core/mappings.hpp"
#include "trace/core/memory.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/address.hpp"
#include "trace/decode/aio.hpp"
#include "trace/decode/paths.hpp"

namespace faultrun::trace {

namespace {

using Type = Target::Type;

constexpr std::size_t peer_limit = 65536;

Type type_of(mode_t mode) {
    switch (mode & S_IFMT) {
        case S_IFREG:
        case S_IFLNK: return Type::regular;
        case S_IFDIR: return Type::directory;
        case S_IFCHR:
        case S_IFBLK: return Type::device;
        case S_IFIFO: return Type::pipe;
        case S_IFSOCK: return Type::socket;
        default: return Type::other;
    }
}

Target describe(const std::string& path, int flags) {
    struct statx info {};
    constexpr unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE;
    if (::statx(AT_FDCWD, sys::ShortPath(path).c_str(), flags | AT_STATX_DONT_SYNC, wanted, &info) <
        0)
        return {};
    return {.type = type_of(info.stx_mode),
            .id = {makedev(info.stx_dev_major, info.stx_dev_minor), info.stx_ino},
            .size = std::uint64_t{info.stx_size}};
}

bool follows_last_link(const Call& call, sys::Follow follow) {
    switch (follow) {
        case sys::Follow::always: return true;
        case sys::Follow::never: return false;
        case sys::Follow::unless_flag: return (call.flags() & AT_SYMLINK_NOFOLLOW) == 0;
        case sys::Follow::if_flag: return (call.flags() & AT_SYMLINK_FOLLOW) != 0;
        case sys::Follow::as_open: break;
    }
    const std::uint64_t flags = open_flags(call);
    return (flags & O_NOFOLLOW) == 0 && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
}

bool resolves_in_root(const Call& call) {
    if (!call.is("openat2")) return false;
    const auto how = peek<open_how>(call.caller.tid, call.args[2]);
    return how && (how->resolve & RESOLVE_IN_ROOT) != 0;
}

int clone_source(const Call& call) {
    if (static_cast<unsigned>(call.args[1]) == FICLONE) return call.int_arg(2);
    const auto range = peek<file_clone_range>(call.caller.tid, call.args[2]);
    return range ? static_cast<int>(range->src_fd) : -1;
}

std::optional<std::string_view> socket_path(std::string_view address) {
    if (!address.starts_with("unix:") || address.starts_with("unix:@")) return std::nullopt;
    return address.substr(5);
}

std::string absolute_address(const Caller& caller, const std::string& address) {
    const auto path = socket_path(address);
    return path ? "unix:" + resolve_path(caller, *path).path : address;
}

}  // namespace

Target describe_path(const std::string& path) {
    return describe(path, 0);
}

std::vector<int> awaited_descriptors(const Call& call) {
    const pid_t tid = call.caller.tid;
    std::vector<int> fds;
    if (call.syscall->waits == sys::Waits::poll) {
        const int count = std::clamp(call.int_arg(1), 0, list_limit);
        for (const pollfd& entry : peek_array<pollfd>(tid, call.args[0], count)) {
            if (entry.fd >= 0) fds.push_back(entry.fd);
        }
    } else if (call.syscall->waits == sys::Waits::select) {
        const int count = std::clamp(call.int_arg(0), 0, list_limit);
        for (const std::uint64_t set : {call.args[1], call.args[2], call.args[3]}) {
            const std::string bits = peek_bytes(tid, set, (count + 7) / 8);
            for (int fd = 0; fd < std::min(count, static_cast<int>(bits.size()) * 8); ++fd) {
                if ((bits[fd / 8] >> fd % 8 & 1) != 0) fds.push_back(fd);
            }
        }
    } else if (call.syscall->waits == sys::Waits::epoll) {
        for (const auto& entry : proc::epoll_entries(tid, call.int_arg(0))) fds.push_back(entry.fd);
    }
    return fds;
}

Decoder::Decoder(const GivenStreams& streams, AskName ask_peer, AskName ask_local)
    : ask_peer_(std::move(ask_peer)), ask_local_(std::move(ask_local)) {
    for (std::size_t i = 0; i < streams.size(); ++i) {
        const Target target = describe_path(proc::fd_path(::getpid(), streams[i].fd));
        // Anyone may open /dev/null, and that is not the stream.
        const bool common = target.type == Type::device && ::isatty(streams[i].fd) == 0;
        streams_[i] = {target.id, streams[i].drained, common};
    }
}

void Decoder::mark_stream(Target& target) const {
    // Where streams share one terminal or file, only the number tells them apart.
    for (const int stream : {target.fd, STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
        if (stream < 0 || stream > STDERR_FILENO || streams_[stream].id != target.id) continue;
        if (streams_[stream].only_by_number && stream != target.fd) continue;
        target.stream = stream;
        target.drained = streams_[stream].drained;
        return;
    }
}

std::optional<Target> Decoder::descriptor(const Caller& caller, int fd) {
    if (fd < 0) return std::nullopt;
    const std::string link = proc::fd_path(caller.tid, fd);
    Target target = describe_path(link);
    if (target.type == Type::missing) return std::nullopt;
    target.fd = fd;
    target.writable.defer([tid = caller.tid, fd] {
        // The link's own permissions show the descriptor's mode.
        struct stat info {};
        return ::lstat(proc::fd_path(tid, fd).c_str(), &info) < 0 || (info.st_mode & S_IWUSR) != 0;
    });
    mark_stream(target);
    if (target.type == Type::socket) {
        target.peer.defer([this, caller, fd, id = target.id] {
            if (const auto known = peers_.find(id); known != peers_.end()) return known->second;
            std::string peer = absolute_address(caller, address_text(ask_peer_(caller.pid, fd)));
            if (peers_.size() >= peer_limit) peers_.erase(peers_.begin());
            if (!peer.empty()) peers_[id] = peer;
            return peer;
        });
        target.local.defer(
            [this, caller, fd, id = target.id] { return local_address(caller, fd, id); });
        target.has_fixed_peer.defer([tid = caller.tid, fd] {
            // Only a tracee can be asked for a peer.
            const std::string name = tid == ::getpid() ? "" : proc::socket_protocol(tid, fd);
            return name.starts_with("TCP") || name.starts_with("MPTCP") || name == "UNIX-STREAM";
        });
    } else if (!target.drained) {
        auto [text, unlinked] = name_behind(link);
        if (text.starts_with('/')) {
            target.path = std::move(text);
            aliases_.choose_path(caller.tid, target, unlinked);
        } else if (target.type != Type::pipe) {
            target.type = Type::other;
            target.path = text.substr(text.find(':') + 1);
        }
    }
    return target;
}

// Asking takes calls inside the program, so each socket is asked once it has its address for good.
std::string Decoder::local_address(const Caller& caller, int fd, FileId socket) {
    if (const auto known = locals_.find(socket); known != locals_.end()) return known->second;
    const std::string name = ask_local_(caller.pid, fd);
    if (name.empty()) return "";
    std::string address = absolute_address(caller, address_text(name));
    const bool is_bound = !address.empty() && !address.ends_with(":0");
    if (!is_bound && ask_peer_(caller.pid, fd).empty()) return "";
    if (locals_.size() >= peer_limit) locals_.erase(locals_.begin());
    return locals_[socket] = std::move(address);
}

std::optional<Target> Decoder::path_target(const Call& call, const sys::PathArg& arg) {
    const int dir = arg.dir == sys::no_arg ? AT_FDCWD : call.int_arg(arg.dir);
    auto text = call.args[arg.path] == 0 ? "" : peek_string(call.caller.tid, call.args[arg.path]);
    if (!text) return std::nullopt;
    // glibc's fstat is fstatat with an empty path.
    if (text->empty()) return descriptor(call.caller, dir);

    const bool follow = follows_last_link(call, arg.follow);
    ResolvedPath resolved = resolve_path(
        call.caller, *text, {dir, follow, resolves_in_root(call), aliases_.mounts_changed()});
    Target target = describe(resolved.for_tracer, follow ? 0 : AT_SYMLINK_NOFOLLOW);
    target.path = std::move(resolved.path);
    target.via = std::move(resolved.via);
    aliases_.choose_path(call.caller.tid, target, resolved.unlinked);
    if (target.type == Type::pipe) mark_stream(target);
    return target;
}

void Decoder::name_addressee(const Call& call, Target& socket) {
    const std::string address = address_text(named_address(call).bytes);
    if (address.empty()) return;
    const std::string absolute = absolute_address(call.caller, address);
    if (const auto path = socket_path(absolute)) socket.path = *path;
    (call.is("bind") ? socket.local : socket.peer) = absolute;
    // While a connection is being made, and after it is reset, getpeername has no answer.
    if (call.is("connect")) peers_[socket.id] = absolute;
}

// The files that a call names through memory: by a mapping, a request or an ioctl's argument.
void Decoder::add_indirect_targets(const Call& call, std::vector<Target>& found) {
    const pid_t tid = call.caller.tid;
    if (is_clone(call)) {
        if (auto source = descriptor(call.caller, clone_source(call))) {
            found.push_back(std::move(*source));
            found.back().is_source = true;
        }
    } else if (call.syscall->number == SYS_msync) {
        for (const sys::Region& mapping : file_mappings(tid)) {
            const bool is_named = call.args[1] > 0 && mapping.end > call.args[0] &&
                                  mapping.start < call.args[0] + call.args[1];
            if (!is_named || !writes_through(tid, mapping)) continue;
            found.push_back(mapped_file(mapping));
            aliases_.choose_path(tid, found.back(), found.back().path != mapping.path);
        }
    } else if (call.syscall->number == SYS_io_submit) {
        for (const AioRequest& request : aio_requests(call)) {
            const auto fd = static_cast<int>(request.block.aio_fildes);
            if (std::ranges::count(found, fd, &Target::fd) > 0) continue;
            if (auto file = descriptor(call.caller, fd)) found.push_back(std::move(*file));
        }
    }
}

std::vector<Target> Decoder::targets(const Call& call) {
    const sys::Syscall& syscall = *call.syscall;
    std::vector<Target> found;
    const auto add = [&](std::optional<Target> target) {
        if (!target) return false;
        found.push_back(std::move(*target));
        return true;
    };
    if (add(cache_.find(call))) return found;
    if (call.is("mmap") && (call.args[3] & MAP_ANONYMOUS) != 0) return found;
    if (syscall.fd != sys::no_arg) {
        if (!add(descriptor(call.caller, call.int_arg(syscall.fd)))) return found;
        if (found[0].type == Type::socket) name_addressee(call, found[0]);
    }
    if (syscall.source != sys::no_arg &&
        add(descriptor(call.caller, call.int_arg(syscall.source)))) {
        found.back().is_source = true;
    }
    for (const sys::PathArg& arg : syscall.paths) {
        if (arg.path != sys::no_arg) add(path_target(call, arg));
    }
    for (const int fd : awaited_descriptors(call)) add(descriptor(call.caller, fd));
    add_indirect_targets(call, found);
    return found;
}

}  // namespace faultrun::trace
