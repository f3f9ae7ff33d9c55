// The rows behind sys/syscalls.hpp, for every architecture.

#include "sys/syscalls.hpp"

namespace faultrun::sys {

namespace {

using Paths = std::array<PathArg, 2>;

constexpr Paths path(Follow follow = Follow::always, Arg position = 0) {
    return {PathArg{no_arg, position, follow}};
}

constexpr Paths path_at(Follow follow = Follow::always) {
    return {PathArg{0, 1, follow}};
}

constexpr Paths two_paths{PathArg{no_arg, 0, Follow::never}, PathArg{no_arg, 1, Follow::never}};

constexpr Paths two_paths_at(Follow first = Follow::never) {
    return {PathArg{0, 1, first}, PathArg{2, 3, Follow::never}};
}

}  // namespace

std::vector<Syscall> syscall_rows() {
    using F = Family;
    using enum Buffer;
    using enum Follow;
    // clang-format off
    return {
        {.name = "read",       .family = F::read, .fd = 0, .buffer = flat},
        {.name = "pread64",    .family = F::read, .fd = 0, .buffer = flat, .offset = 3},
        {.name = "readv",      .family = F::read, .fd = 0, .buffer = vector},
        {.name = "preadv",     .family = F::read, .fd = 0, .buffer = vector, .offset = 3},
        {.name = "preadv2",    .family = F::read, .fd = 0, .buffer = vector, .offset = 3, .flags = 5},
        {.name = "recvfrom",   .family = F::read, .fd = 0, .buffer = flat, .flags = 3},
        {.name = "recvmsg",    .family = F::read, .fd = 0, .buffer = message, .flags = 2},
        {.name = "recvmmsg",   .family = F::read, .fd = 0, .buffer = messages, .flags = 3},

        {.name = "write",      .family = F::write, .fd = 0, .buffer = flat},
        {.name = "pwrite64",   .family = F::write, .fd = 0, .buffer = flat, .offset = 3},
        {.name = "writev",     .family = F::write, .fd = 0, .buffer = vector},
        {.name = "pwritev",    .family = F::write, .fd = 0, .buffer = vector, .offset = 3},
        {.name = "pwritev2",   .family = F::write, .fd = 0, .buffer = vector, .offset = 3, .flags = 5},
        {.name = "vmsplice",   .family = F::write, .fd = 0, .buffer = vector},
        {.name = "sendto",     .family = F::write, .fd = 0, .buffer = flat, .flags = 3, .address = 4},
        {.name = "sendmsg",    .family = F::write, .fd = 0, .buffer = message, .flags = 2},
        {.name = "sendmmsg",   .family = F::write, .fd = 0, .buffer = messages, .flags = 3},
        {.name = "sendfile",   .family = F::write, .fd = 0, .source = 1, .buffer = transfer, .count = 3},
        {.name = "tee",        .family = F::write, .fd = 1, .source = 0, .buffer = transfer, .count = 2},
        {.name = "splice",     .family = F::write, .fd = 2, .source = 0, .buffer = transfer, .count = 4, .offset = 3},
        {.name = "copy_file_range", .family = F::write, .fd = 2, .source = 0, .buffer = transfer, .count = 4, .offset = 3},

        {.name = "open",       .family = F::open, .paths = path(as_open), .flags = 1},
        {.name = "openat",     .family = F::open, .paths = path_at(as_open), .flags = 2},
        {.name = "openat2",    .family = F::open, .paths = path_at(as_open)},
        {.name = "creat",      .family = F::open, .paths = path(as_open)},

        {.name = "close",      .family = F::close, .fd = 0},

        {.name = "fsync",      .family = F::sync, .fd = 0},
        {.name = "fdatasync",  .family = F::sync, .fd = 0},
        {.name = "syncfs",     .family = F::sync, .fd = 0},
        {.name = "sync_file_range", .family = F::sync, .fd = 0},
        {.name = "msync",      .family = F::sync},

        {.name = "stat",       .family = F::stat, .paths = path()},
        {.name = "lstat",      .family = F::stat, .paths = path(never)},
        {.name = "fstat",      .family = F::stat, .fd = 0},
        {.name = "newfstatat", .family = F::stat, .paths = path_at(unless_flag), .flags = 3},
        {.name = "statx",      .family = F::stat, .paths = path_at(unless_flag), .flags = 2},
        {.name = "statfs",     .family = F::stat, .paths = path()},
        {.name = "fstatfs",    .family = F::stat, .fd = 0},
        {.name = "access",     .family = F::stat, .paths = path()},
        {.name = "faccessat",  .family = F::stat, .paths = path_at()},
        {.name = "faccessat2", .family = F::stat, .paths = path_at(unless_flag), .flags = 3},

        {.name = "rename",     .family = F::rename, .paths = two_paths},
        {.name = "renameat",   .family = F::rename, .paths = two_paths_at()},
        {.name = "renameat2",  .family = F::rename, .paths = two_paths_at()},

        {.name = "unlink",     .family = F::remove, .paths = path(never)},
        {.name = "unlinkat",   .family = F::remove, .paths = path_at(never), .flags = 2},
        {.name = "rmdir",      .family = F::remove, .paths = path(never)},

        {.name = "mkdir",      .family = F::mkdir, .paths = path(never)},
        {.name = "mkdirat",    .family = F::mkdir, .paths = path_at(never)},

        {.name = "truncate",   .family = F::truncate, .paths = path()},
        {.name = "ftruncate",  .family = F::truncate, .fd = 0},
        {.name = "fallocate",  .family = F::truncate, .fd = 0},

        {.name = "connect",    .family = F::connect, .fd = 0, .address = 1},
        {.name = "accept",     .family = F::accept, .fd = 0},
        {.name = "accept4",    .family = F::accept, .fd = 0},
        {.name = "shutdown",   .family = F::shutdown, .fd = 0},

        {.name = "futex",      .family = F::wait},
        {.name = "futex_waitv", .family = F::wait, .number = 449},
        {.name = "futex_wait", .family = F::wait, .number = 455},
        {.name = "poll",       .family = F::wait, .waits = Waits::poll},
        {.name = "ppoll",      .family = F::wait, .waits = Waits::poll},
        {.name = "select",     .family = F::wait, .waits = Waits::select},
        {.name = "pselect6",   .family = F::wait, .waits = Waits::select},
        {.name = "epoll_wait", .family = F::wait, .waits = Waits::epoll},
        {.name = "epoll_pwait", .family = F::wait, .waits = Waits::epoll},
        {.name = "epoll_pwait2", .family = F::wait, .waits = Waits::epoll, .number = 441},
        {.name = "nanosleep",  .family = F::wait},
        {.name = "clock_nanosleep", .family = F::wait},
        {.name = "wait4",      .family = F::wait},
        {.name = "waitid",     .family = F::wait},
        {.name = "pause",      .family = F::wait},
        {.name = "rt_sigsuspend", .family = F::wait},
        {.name = "rt_sigtimedwait", .family = F::wait},
        {.name = "semop",      .family = F::wait},
        {.name = "semtimedop", .family = F::wait},

        {.name = "fork",       .family = F::spawn},
        {.name = "vfork",      .family = F::spawn},
        {.name = "clone",      .family = F::spawn},
        {.name = "clone3",     .family = F::spawn},
        {.name = "execve",     .family = F::spawn, .paths = path()},
        {.name = "execveat",   .family = F::spawn, .paths = path_at(unless_flag), .flags = 4},

        {.name = "getdents",   .family = F::list, .fd = 0},
        {.name = "getdents64", .family = F::list, .fd = 0},

        {.name = "lseek",      .fd = 0},
        {.name = "ioctl",      .fd = 0},
        {.name = "fcntl",      .fd = 0},
        {.name = "flock",      .fd = 0},
        {.name = "dup",        .fd = 0},
        {.name = "dup2",       .fd = 0},
        {.name = "dup3",       .fd = 0},
        {.name = "mmap",       .fd = 4},
        {.name = "fadvise64",  .fd = 0},
        {.name = "readahead",  .fd = 0},
        {.name = "fchdir",     .fd = 0},
        {.name = "fchmod",     .fd = 0},
        {.name = "fchown",     .fd = 0},
        {.name = "fgetxattr",  .fd = 0},
        {.name = "fsetxattr",  .fd = 0},
        {.name = "flistxattr", .fd = 0},
        {.name = "fremovexattr", .fd = 0},
        {.name = "bind",       .fd = 0, .address = 1},
        {.name = "listen",     .fd = 0},
        {.name = "getsockopt", .fd = 0},
        {.name = "setsockopt", .fd = 0},
        {.name = "getsockname", .fd = 0},
        {.name = "getpeername", .fd = 0},

        {.name = "chdir",      .paths = path()},
        {.name = "chroot",     .paths = path()},
        {.name = "chmod",      .paths = path()},
        {.name = "fchmodat",   .paths = path_at()},
        {.name = "fchmodat2",  .paths = path_at(unless_flag), .flags = 3, .number = 452},
        {.name = "chown",      .paths = path()},
        {.name = "lchown",     .paths = path(never)},
        {.name = "fchownat",   .paths = path_at(unless_flag), .flags = 4},
        {.name = "utime",      .paths = path()},
        {.name = "utimes",     .paths = path()},
        {.name = "futimesat",  .paths = path_at()},
        {.name = "utimensat",  .paths = path_at(unless_flag), .flags = 3},
        {.name = "link",       .paths = two_paths},
        {.name = "linkat",     .paths = two_paths_at(if_flag), .flags = 4},
        {.name = "symlink",    .paths = path(never, 1)},
        {.name = "symlinkat",  .paths = {PathArg{1, 2, never}}},
        {.name = "readlink",   .paths = path(never)},
        {.name = "readlinkat", .paths = path_at(never)},
        {.name = "mknod",      .paths = path(never)},
        {.name = "mknodat",    .paths = path_at(never)},
        {.name = "getxattr",   .paths = path()},
        {.name = "setxattr",   .paths = path()},
        {.name = "listxattr",  .paths = path()},
        {.name = "removexattr", .paths = path()},
        {.name = "lgetxattr",  .paths = path(never)},
        {.name = "lsetxattr",  .paths = path(never)},
        {.name = "llistxattr", .paths = path(never)},
        {.name = "lremovexattr", .paths = path(never)},
        {.name = "setxattrat", .paths = path_at(unless_flag), .flags = 2, .number = 463},
        {.name = "getxattrat", .paths = path_at(unless_flag), .flags = 2, .number = 464},
        {.name = "listxattrat", .paths = path_at(unless_flag), .flags = 2, .number = 465},
        {.name = "removexattrat", .paths = path_at(unless_flag), .flags = 2, .number = 466},
        {.name = "inotify_add_watch", .paths = path(always, 1)},
        {.name = "open_tree",  .paths = path_at(unless_flag), .flags = 2},
        {.name = "file_getattr", .paths = path_at(unless_flag), .flags = 4, .number = 468},
        {.name = "file_setattr", .paths = path_at(unless_flag), .flags = 4, .number = 469},
        {.name = "name_to_handle_at", .paths = path_at(if_flag), .flags = 4},
    };
    // clang-format on
}

}  // namespace faultrun::sys
