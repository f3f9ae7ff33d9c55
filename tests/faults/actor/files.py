"""Steps on files, in and around ./mnt."""

import fcntl
import os
import signal

from steps import passed, place, wait_until, with_pipe, write_after_exec

PAGE = 4096
SLOTS = range(100, 106)
# ./in and ./deep are links into ./mnt, and ./mnt/out is a link out of it.
FILES = ["mnt/a", "mnt/b", "mnt/dir/c", "mnt/new", "in", "deep/c", "free/a", "free/../mnt/b"]
OTHERS = ["mnt", "mnt/", "mnt/dir", "mnt/out", "deep", "free", "free/new", "mnt/a/x", "mnt/no/x"]
OTHERS += ["a", "c", "dir/c", ".", "../free/a", "absent/../mnt/a", "free/a/../../mnt/a"]
FLAGS = [os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR | os.O_CREAT, os.O_WRONLY | os.O_APPEND]
FLAGS += [os.O_RDWR | os.O_CREAT | os.O_TRUNC, os.O_WRONLY | os.O_CREAT | os.O_EXCL]


def run(*command):
    if os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)[1] != 0:
        raise SystemExit(f"{command} failed")


def ok(_result):
    return "ok"


class Files:
    in_place = ("open", "dup", "pass", "chdir", "fchdir")

    def __init__(self):
        self.top, self.phase = os.getcwd(), 0
        for folder in ("mnt/dir", "free"):
            os.mkdir(folder)
        for name in ("mnt/a", "mnt/b", "mnt/dir/c", "free/a"):
            with open(name, "wb") as file:
                file.write(b"x" * 5000)
        for text, name in (("mnt/a", "in"), ("mnt/dir", "deep"), ("../free/a", "mnt/out")):
            os.symlink(text, name)
        for slot, name in zip(SLOTS, FILES[:3] * 2):
            place(os.open(name, os.O_RDWR), slot)
        place(os.open("free/a", os.O_RDWR), SLOTS[-1])
        for slot, name in ((110, "."), (111, "mnt"), (112, "mnt/dir")):
            place(os.open(name, os.O_RDONLY), slot)

    def common_steps(self, d, paths, flags):
        def fd():
            return d.pick(SLOTS, "fd")

        def size():
            return d.pick([0, 1, 100, PAGE, 5000, 3 * PAGE], "size")

        def at():
            return d.pick([0, 100, PAGE, 2 * PAGE - 1, 5 * PAGE], "at")

        def path():
            name = d.pick(paths, "path")
            return d.pick(["", "", self.top + "/"]) + name

        def start():
            return d.pick([None, 110, 110, 110, 111, 112], "from")

        def data():
            return b"y" * size()

        def near():
            return d.pick(["mnt/a", "mnt/b", "mnt/new", "mnt/dir/c"], "name")

        def pair(call):
            # Before and after the event, faultrun lets a name cross the edge.
            names = [near, lambda: d.pick(["free/a", "free/new"], "name")][: 1 + (self.phase == 1)]
            return call(d.pick(names)(), d.pick(names)(), src_dir_fd=110, dst_dir_fd=110)

        self.fd, self.size, self.at, self.path, self.start = fd, size, at, path, start
        return [
            ("open", lambda: place(os.open(path(), d.pick(flags, "flags"), dir_fd=start()), fd())),
            ("dup", lambda: ok(os.dup2(fd(), fd()))),
            ("pass", lambda: place(passed(fd()), fd())),
            ("exec", lambda: write_after_exec(fd())),
            ("write", lambda: os.write(fd(), data())),
            ("writev", lambda: os.writev(fd(), [data(), data()])),
            ("pwrite", lambda: os.pwrite(fd(), data(), at())),
            ("pwritev", lambda: os.pwritev(fd(), [data()], at(), d.pick([0, os.RWF_APPEND], "f"))),
            ("read", lambda: len(os.read(fd(), size()))),
            ("preadv", lambda: os.preadv(fd(), [bytearray(size())], at())),
            ("sendfile", lambda: os.sendfile(fd(), self.source(), at(), size())),
            ("splice in", lambda: with_pipe(b"z" * 5000, lambda r, _: os.splice(r, fd(), size()))),
            ("splice out", lambda: with_pipe(b"", lambda _, w: os.splice(fd(), w, size()))),
            ("ftruncate", lambda: os.ftruncate(fd(), at())),
            ("truncate", lambda: os.truncate(path(), at())),
            ("fallocate", lambda: os.posix_fallocate(fd(), at(), size())),
            ("fsync", lambda: d.pick([os.fsync, os.fdatasync])(fd())),
            ("fstat", lambda: self.describe(os.fstat(fd()))),
            ("stat", lambda: self.describe(os.stat(path(), dir_fd=start()))),
            ("rename", lambda: pair(os.rename)),
            ("chdir", lambda: os.chdir(d.pick([self.top, "mnt", "deep", "mnt/dir"]))),
        ]

    def copy(self, to):
        # Between two file systems, what copy_file_range does depends on the kernel's version.
        slot = self.fd()
        return os.copy_file_range(slot, slot, self.size(), 0, to)

    def source(self):
        return os.open(self.top + "/source", os.O_RDONLY)

    def describe(self, info):
        return info.st_size if info.st_mode & 0o170000 == 0o100000 else "not a file"

    def settle(self):
        pass

    def leave(self):
        pass


def make_source():
    os.mkdir("mnt")
    with open("source", "wb") as file:
        file.write(b"s" * 10000)


class Mount(Files):
    def __init__(self, _event, real, _dice):
        make_source()
        self.real, self.top = real, os.getcwd()
        if real:
            os.mkdir("backing")
            self.mount()
        super().__init__()

    def mount(self):
        # With no caches, every call that can reach the daemon does.
        options = "attr_timeout=0,entry_timeout=0,negative_timeout=0,direct_io"
        command = ["env", "-C", "/", "bindfs", "-f", "--no-allow-other", "-o", options]
        command += [self.top + "/backing", self.top + "/mnt"]
        actions = [(os.POSIX_SPAWN_CLOSE, slot) for slot in (*SLOTS, 110, 111, 112)]
        self.daemon = os.posix_spawnp("env", command, os.environ, file_actions=actions)
        wait_until(lambda: os.path.ismount(self.top + "/mnt"))

    def leave(self):
        if self.real and self.daemon:
            os.kill(self.daemon, signal.SIGKILL)
            os.waitpid(self.daemon, 0)
            self.daemon = None

    def begin(self, mark):
        self.phase = 1
        mark()
        self.leave()

    def end(self, mark):
        self.phase = 2
        mark()
        if self.real:
            run("env", "-C", "/", "umount", "-l", "-c", self.top + "/mnt")
            self.mount()

    def steps(self, d):
        lost = self.phase == 1
        flags = FLAGS + ([os.O_PATH, os.O_DIRECTORY, os.O_NOFOLLOW] if lost else [])
        common = self.common_steps(d, FILES + (OTHERS if lost else ["a", "c", "dir/c"]), flags)
        fd, path, start, size = self.fd, self.path, self.start, self.size

        def folder():
            return d.pick([110, 111, 112], "folder")

        steps = [
            ("lseek", lambda: ok(os.lseek(fd(), 0, d.pick([0, 1, 2], "whence")))),
            ("lstat", lambda: ok(os.lstat(path(), dir_fd=start()))),
            ("access", lambda: os.access(path(), os.R_OK, dir_fd=start())),
            ("readlink", lambda: os.readlink(path(), dir_fd=start())),
            ("fchmod", lambda: os.fchmod(fd(), 0o755)),
            ("utime", lambda: os.utime(path(), dir_fd=start())),
            ("futimens", lambda: os.utime(fd())),
            ("statfs", lambda: ok(os.statvfs(path()))),
            ("fstatfs", lambda: ok(os.fstatvfs(fd()))),
            ("list", lambda: ok(os.listdir(folder()))),
            ("fchdir", lambda: os.fchdir(folder())),
            ("flags", lambda: fcntl.fcntl(fd(), fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)),
            ("flock", lambda: fcntl.flock(fd(), fcntl.LOCK_SH)),
            ("reopen", lambda: os.close(os.open(f"/proc/self/fd/{fd()}", os.O_RDONLY))),
        ]
        while_lost = [
            ("unlink", lambda: os.unlink(path(), dir_fd=start())),
            ("mkdir", lambda: os.mkdir(path(), dir_fd=start())),
            ("rmdir", lambda: os.rmdir(path(), dir_fd=start())),
            ("symlink", lambda: os.symlink("a", path(), dir_fd=start())),
            ("mkfifo", lambda: os.mkfifo(d.pick(["mnt", "mnt/fifo"], "path"), dir_fd=110)),
            ("link", lambda: os.link(self.top + "/source", "mnt/new", dst_dir_fd=110)),
            ("getxattr", lambda: os.getxattr(path(), "user.a")),
            ("send from", lambda: with_pipe(b"", lambda _, w: os.sendfile(w, fd(), 0, size()))),
            ("copy", lambda: self.copy(20000)),
        ]
        # libfuse hides a replaced file that is open under another name, and once bindfs has
        # declined fallocate, the kernel asks no more.
        common = [step for step in common if lost or step[0] not in ("rename", "fallocate")]
        # A splice leaves pages in the cache in spite of direct_io.
        common = [step for step in common if self.phase > 0 or step[0] != "splice out"]
        return common + steps + (while_lost if lost else [])


class Disk(Files):
    FREE = 3 * PAGE

    def __init__(self, _event, real, _dice):
        make_source()
        self.real = real
        if real:
            run("mount", "-t", "tmpfs", "-o", "size=4m,huge=never", "tmpfs", "mnt")
        super().__init__()

    def free(self):
        info = os.statvfs(self.top + "/mnt")
        return info.f_bavail * info.f_frsize

    def begin(self, mark):
        self.phase = 1
        mark()
        if self.real:
            with open(self.top + "/mnt/ballast", "wb") as file:
                os.posix_fallocate(file.fileno(), 0, self.free() - self.FREE)

    def end(self, mark):
        self.phase = 2
        mark()
        if self.real:
            os.unlink(self.top + "/mnt/ballast")

    def steps(self, d):
        common = self.common_steps(d, [*FILES, "a", "c", "dir/c"], FLAGS)
        fd, at = self.fd, self.at
        full = self.phase == 1

        return [
            *common,
            ("lseek", lambda: os.lseek(fd(), at(), d.pick([0, 1, 2], "whence"))),
            ("unlink", lambda: os.unlink(d.pick(FILES[:4], "path"), dir_fd=110)),
            ("link", lambda: os.link("mnt/a", "mnt/new", src_dir_fd=110, dst_dir_fd=110)),
            ("copy", lambda: self.copy(3 * PAGE + at())),
            *[("free", lambda: self.free() if full else "plenty")] * 3,
        ]
