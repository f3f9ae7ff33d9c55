/* Prints what a program sees when a fault happens, one line per call.
 *
 *   cc -O1 -Wall -pthread probe.c -o probe
 *   probe EVENT [--real]        (in an empty directory)
 *
 * The event begins once "TRIGGER" has been written to ./trigger. Without
 * --real nothing happens there, which leaves the event to a fault injector.
 * Every mode prints the same calls in the same order.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(a) ((int)(sizeof(a) / sizeof *(a)))
#define MUST(call) must(#call, (call))

enum { PAGE = 4096, PIPE_SIZE = 65536, FIRST_VICTIM = 100 };

static int real, trigger_fd, recover_fd;
static int next_victim = FIRST_VICTIM;
static char zeros[2 * PIPE_SIZE], buf[2 * PIPE_SIZE], cwd[PATH_MAX];
static struct iovec two_parts[] = {{"ab", 2}, {"cd", 2}};
static const char* subject = ""; /* stands for '@' in a printed line */
static __thread volatile sig_atomic_t hits, hit_by_self;

/* ---- Output ---- */

static long must(const char* what, long r) {
    if (r < 0) {
        perror(what);
        _exit(2);
    }
    return r;
}

__attribute__((format(printf, 1, 2))) static void line(const char* format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char* at = strchr(text, '@');
    if (at)
        printf("%.*s%s%s\n", (int)(at - text), text, subject, at + 1);
    else
        puts(text);
    fflush(stdout);
}

static const char* error_name(int e) {
    return e ? strerrorname_np(e) : "0";
}

static long say(const char* what, long r) {
    if (r < 0)
        line("%s = -1 %s", what, error_name(errno));
    else
        line("%s = %ld", what, r);
    return r;
}

static void say_open(const char* what, int fd) {
    if (fd < 0) {
        say(what, fd);
        return;
    }
    line("%s = fd", what);
    close(fd);
}

/* For calls whose successful result varies between filesystems. */
static void say_ok(const char* what, long r) {
    if (r < 0)
        say(what, r);
    else
        line("%s = ok", what);
}

static void say_signals(void) {
    line("signal SIGPIPE x%d", hits);
    hits = 0;
}

static void say_piped(const char* what, long r) {
    say(what, r);
    say_signals();
}

/* The EPOLL* bits have the same values as their POLL* counterparts. */
static void say_events(const char* what, const char* prefix, int r, int events) {
    static const struct {
        int bit;
        const char* name;
    } names[] = {
        {POLLIN, "IN"},   {POLLOUT, "OUT"},     {POLLERR, "ERR"},
        {POLLHUP, "HUP"}, {POLLRDHUP, "RDHUP"}, {POLLNVAL, "NVAL"},
    };
    char text[96] = "";
    int n = 0;
    if (r <= 0) {
        say(what, r);
        return;
    }
    for (int i = 0; i < COUNT(names); i++)
        if (events & names[i].bit)
            n += sprintf(text + n, "%s%s%s", n ? "|" : "", prefix, names[i].name);
    line("%s = %s", what, text);
}

static void say_poll(const char* what, int fd, short events) {
    struct pollfd p = {fd, events, 0};
    int r = poll(&p, 1, 0);
    say_events(what, "POLL", r, p.revents);
}

static void say_epoll(const char* what, int ep) {
    struct epoll_event e = {0};
    int r = epoll_wait(ep, &e, 1, 0);
    say_events(what, "EPOLL", r, e.events);
}

static void say_select(int fd) {
    fd_set r, w, x;
    struct timeval now = {0, 0};
    FD_ZERO(&r);
    FD_SET(fd, &r);
    w = x = r;
    if (select(fd + 1, &r, &w, &x, &now) < 0)
        say("select(@)", -1);
    else
        line("select(@) = read:%d write:%d except:%d", FD_ISSET(fd, &r), FD_ISSET(fd, &w),
             FD_ISSET(fd, &x));
}

static void say_exit(const char* what, pid_t pid) {
    int status;
    MUST(waitpid(pid, &status, 0));
    if (WIFSIGNALED(status))
        line("%s = killed by SIG%s", what, sigabbrev_np(WTERMSIG(status)));
    else
        line("%s = exit %d", what, WEXITSTATUS(status));
}

static void say_size(const char* what, int fd) {
    struct stat st;
    say(what, fstat(fd, &st) < 0 ? -1 : st.st_size);
}

/* ---- Scaffolding ---- */

static void nap(int ms) {
    usleep(ms * 1000);
}

static void on_signal(int sig, siginfo_t* info, void* context) {
    (void)sig, (void)context;
    hits++;
    hit_by_self = info->si_code == SI_USER && info->si_pid == getpid();
}

static void handle(int sig, int flags) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags};
    MUST(sigaction(sig, &action, NULL));
}

static pid_t spawn(void) {
    pid_t pid = MUST(fork());
    if (pid == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

static void end_process(pid_t pid) {
    MUST(kill(pid, SIGKILL));
    MUST(waitpid(pid, NULL, 0));
}

static pthread_t start(void* (*body)(void*), void* arg) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, body, arg);
    must("pthread_create", -errno);
    return thread;
}

/* Moves a descriptor to a predictable number, so an injector can name it. */
static int victim(int fd) {
    MUST(dup2(fd, next_victim));
    close(fd);
    return next_victim++;
}

static int create(const char* path, const void* data, size_t size) {
    int fd = MUST(open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
    MUST(write(fd, data, size));
    return fd;
}

static const char* absolute(const char* path) {
    static char full[2 * PATH_MAX];
    snprintf(full, sizeof full, "%s/%s", cwd, path);
    return full;
}

static int watch(int fd, int events) {
    struct epoll_event e = {.events = events};
    int ep = MUST(epoll_create1(0));
    MUST(epoll_ctl(ep, EPOLL_CTL_ADD, fd, &e));
    return ep;
}

static void await_poll(int fd, short events) {
    struct pollfd p = {fd, events, 0};
    MUST(poll(&p, 1, 5000) - 1);
}

/* With --real, waits for real.sh to create `done`, if one is named. */
static void mark(int fd, const char* word, const char* done) {
    line("-- %s", word);
    MUST(write(fd, word, 7));
    while (real && done && access(done, F_OK) < 0) nap(5);
}

/* Returns once the thread has been asleep for about 50 ms (gives up after 1 s). */
static void await_sleep(pid_t tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    for (int tries = 0, asleep = 0; tries < 100 && asleep < 5; tries++) {
        char text[256] = "";
        int fd = open(path, O_RDONLY);
        asleep = read(fd, text, sizeof text - 1) > 0 && strstr(text, ") S ") ? asleep + 1 : 0;
        close(fd);
        nap(10);
    }
}

/* A thread that is already inside read or write when the event begins. */
struct sleeper {
    int fd, writes, error, hits;
    long size, result;
    atomic_int tid, done;
};

static void* sleeper_body(void* arg) {
    struct sleeper* s = arg;
    char byte;
    s->tid = gettid();
    s->result = s->writes ? write(s->fd, zeros, s->size) : read(s->fd, &byte, 1);
    s->error = errno;
    s->hits = hits;
    s->done = 1;
    return NULL;
}

static void put_to_sleep(struct sleeper* s, int fd, long write_size) {
    s->fd = fd;
    s->writes = write_size > 0;
    s->size = write_size;
    pthread_detach(start(sleeper_body, s));
    while (!s->tid) nap(1);
    await_sleep(s->tid);
}

static void say_sleeper(const char* what, struct sleeper* s) {
    for (int i = 0; i < 100 && !s->done; i++) nap(10);
    errno = s->error;
    if (s->done)
        say(what, s->result);
    else
        line("%s = still blocked", what);
    line("signal SIGPIPE x%d in that thread", s->hits);
}

/* ---- mount-lost, mount-back ---- */

struct bystander {
    int fd, gate[2];
    const char* name;
};

static void* bystander_body(void* arg) {
    struct bystander* b = arg;
    char byte;
    MUST(read(b->gate[0], &byte, 1));
    subject = b->name;
    say("@: write(file)", write(b->fd, "x", 1));
    say_open("@: open(mnt/file)", open("mnt/file", O_RDONLY));
    say_open("@: open(outside)", open("outside", O_RDONLY));
    return NULL;
}

static void mount_lost(void) {
    struct stat st;
    struct statx stx;
    struct statfs fs;

    MUST(mkdir("mnt/dir", 0755));
    MUST(mkdir("mnt2", 0755));
    const char* files[] = {"mnt/a", "mnt/b", "mnt/c", "mnt/d", "mnt/dir/e", "mnt2/f", "incoming"};
    for (int i = 0; i < COUNT(files); i++) close(create(files[i], "data", 4));
    MUST(symlink("file", "mnt/link"));
    MUST(symlink("../outside", "mnt/link-out"));
    MUST(symlink("mnt/file", "link-in"));
    int outside = create("outside", "data", 4), file = create("mnt/file", "", 0);
    int copy = MUST(dup(file)), ro = MUST(open("mnt/a", O_RDONLY));
    int dir = MUST(open("mnt/dir", O_RDONLY | O_DIRECTORY));
    int top = MUST(open(".", O_RDONLY | O_DIRECTORY));
    int via_link = MUST(open("link-in", O_WRONLY));
    int unlinked = create("mnt/unlinked", "data", 4);
    MUST(unlink("mnt/unlinked"));
    int mapped = create("mnt/mapped", zeros, PAGE);
    MUST(ftruncate(mapped, PAGE));
    close(mapped);
    mapped = MUST(open("mnt/mapped", O_RDONLY));
    volatile char* page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, mapped, 0);
    MUST(page == MAP_FAILED ? -1 : 0);

    struct bystander child = {.fd = file, .name = "child"};
    struct bystander thread = {.fd = file, .name = "thread"};
    MUST(pipe(child.gate));
    MUST(pipe(thread.gate));
    pid_t pid = spawn();
    if (pid == 0) {
        bystander_body(&child);
        _exit(0);
    }
    pthread_t second = start(bystander_body, &thread);

    say("write(file)", write(file, "0123456789", 10));
    say("fsync(file)", fsync(file));
    say("pread(read-only)", pread(ro, buf, 4, 0));
    say("stat(mnt/file)", stat("mnt/file", &st));
    mark(trigger_fd, "TRIGGER", "trigger.done");

    line("# old descriptors");
    say("fstat(read-only)", fstat(ro, &st));
    say("write(file)", write(file, "x", 1));
    say("write(file) again", write(file, "x", 1));
    say("write(file, 0 bytes)", write(file, "", 0));
    say("pwrite(file)", pwrite(file, "x", 1, 0));
    say("writev(file)", writev(file, two_parts, 2));
    say("read(read-only), read before", read(ro, buf, 4));
    say("read(read-only, 0 bytes)", read(ro, buf, 0));
    say("pread(file), past the end", pread(file, buf, 4, 1000));
    say("write(read-only)", write(ro, "x", 1));
    say("fsync(file)", fsync(file));
    say("fdatasync(file)", fdatasync(file));
    say("syncfs(file)", syncfs(file));
    say("fstat(file)", fstat(file, &st));
    say("fstatfs(file)", fstatfs(file, &fs));
    say("ftruncate(file)", ftruncate(file, 5));
    say("fallocate(file)", fallocate(file, 0, 0, 5));
    say("fchmod(file)", fchmod(file, 0600));
    say("lseek(file, 0, SEEK_CUR)", lseek(file, 0, SEEK_CUR));
    say("lseek(file, 2, SEEK_SET)", lseek(file, 2, SEEK_SET));
    say("lseek(file, 0, SEEK_END)", lseek(file, 0, SEEK_END));
    say_ok("fcntl(file, F_GETFL)", fcntl(file, F_GETFL));
    say("flock(file)", flock(file, LOCK_EX | LOCK_NB));
    say_poll("poll(file, POLLIN|POLLOUT)", file, POLLIN | POLLOUT);
    say("write(dup made before)", write(copy, "x", 1));
    int late = dup(file);
    say_ok("dup(file)", late);
    say("write(dup made after)", write(late, "x", 1));
    say("write(opened through link-in)", write(via_link, "x", 1));
    say("write(unlinked file)", write(unlinked, "x", 1));
    say_ok("getdents64(dir)", syscall(SYS_getdents64, dir, buf, PAGE));
    say("fsync(dir)", fsync(dir));
    say_open("openat(dir, e)", openat(dir, "e", O_RDONLY));
    say_open("openat(dir, absolute outside)", openat(dir, absolute("outside"), O_RDONLY));
    say("fchdir(dir)", fchdir(dir));
    MUST(fchdir(top));

    line("# other threads and processes");
    MUST(write(thread.gate[1], "g", 1));
    pthread_join(second, NULL);
    MUST(write(child.gate[1], "g", 1));
    say_exit("child", pid);
    if ((pid = spawn()) == 0) _exit(page[0]);
    say_exit("child touching an uncached page of an old mapping", pid);

    line("# paths");
    say_open("open(mnt/file)", open("mnt/file", O_RDONLY));
    say_open("open(absolute mnt/file)", open(absolute("mnt/file"), O_RDONLY));
    say_open("open(mnt2/..//mnt/./file)", open("mnt2/..//mnt/./file", O_RDONLY));
    say_open("openat(cwd fd, mnt/file)", openat(top, "mnt/file", O_RDONLY));
    say_open("open(mnt/new, O_CREAT)", open("mnt/new", O_WRONLY | O_CREAT, 0644));
    say_open("open(mnt/missing)", open("mnt/missing", O_RDONLY));
    say_open("open(mnt/dir, O_DIRECTORY)", open("mnt/dir", O_RDONLY | O_DIRECTORY));
    say("stat(mnt/file)", stat("mnt/file", &st));
    say("statx(mnt/file)", statx(AT_FDCWD, "mnt/file", 0, STATX_BASIC_STATS, &stx));
    say("access(mnt/file)", access("mnt/file", F_OK));
    say("mkdir(mnt/newdir)", mkdir("mnt/newdir", 0755));
    say("unlink(mnt/b)", unlink("mnt/b"));
    say("rename(mnt/c, mnt/c2)", rename("mnt/c", "mnt/c2"));
    say("rename(mnt/d, moved)", rename("mnt/d", "moved"));
    say("rename(incoming, mnt/incoming)", rename("incoming", "mnt/incoming"));
    say("readlink(mnt/link)", readlink("mnt/link", buf, PAGE));
    say("chdir(mnt/dir)", chdir("mnt/dir"));
    MUST(fchdir(top));

    line("# the mount point and its edges");
    say("stat(mnt)", stat("mnt", &st));
    say("statx(mnt, AT_STATX_DONT_SYNC)",
        statx(AT_FDCWD, "mnt", AT_STATX_DONT_SYNC, STATX_TYPE, &stx));
    say("statfs(mnt)", statfs("mnt", &fs));
    say("access(mnt)", access("mnt", F_OK));
    say_open("open(mnt, O_DIRECTORY)", open("mnt", O_RDONLY | O_DIRECTORY));
    say_open("open(mnt, O_PATH)", open("mnt", O_PATH));
    say("mkdir(mnt)", mkdir("mnt", 0755));
    say("rmdir(mnt)", rmdir("mnt"));
    say("chdir(mnt)", chdir("mnt"));
    MUST(fchdir(top));
    say_open("open(link-in)", open("link-in", O_RDONLY));
    say("stat(link-in)", stat("link-in", &st));
    say("lstat(link-in)", lstat("link-in", &st));
    say("readlink(link-in)", readlink("link-in", buf, PAGE));
    say_open("open(mnt/link-out)", open("mnt/link-out", O_RDONLY));
    say_open("open(mnt/../outside)", open("mnt/../outside", O_RDONLY));

    line("# close");
    say("close(dup made before)", close(copy));
    say("close(dup made after)", close(late));
    say("close(read-only)", close(ro));
    say("close(dir)", close(dir));
    say("close(file)", close(file));
    say("close(file) again", close(file));

    line("# controls");
    int reused = MUST(open("outside", O_WRONLY));
    line("open(outside) reuses the number of file = %s", reused == file ? "yes" : "no");
    say("write(reused number)", write(reused, "x", 1));
    say("write(outside)", write(outside, "x", 1));
    say("fsync(outside)", fsync(outside));
    say_open("open(mnt2/f)", open("mnt2/f", O_RDONLY));
    say_open("open(missing)", open("missing", O_RDONLY));
    say_ok("getdents64(cwd)", syscall(SYS_getdents64, top, buf, PAGE));
    say("unlink(link-in)", unlink("link-in"));
}

static void say_contents(const char* path) {
    int fd = open(path, O_RDONLY);
    long n = fd < 0 ? -1 : read(fd, buf, 64);
    subject = path;
    if (n < 0)
        say("contents(@)", n);
    else
        line("contents(@) = \"%.*s\"", (int)n, buf);
    if (fd >= 0) close(fd);
}

static void mount_back(void) {
    struct stat st;

    MUST(mkdir("mnt/dir", 0755));
    close(create("mnt/dir/kept", "kept", 4));
    int file = create("mnt/file", "", 0), idle = create("mnt/idle", "idle", 4);
    int dir = MUST(open("mnt/dir", O_RDONLY | O_DIRECTORY));
    int top = MUST(open(".", O_RDONLY | O_DIRECTORY));
    say("write(file, synced)", write(file, "synced,", 7));
    say("fsync(file)", fsync(file));
    say("write(file, unsynced)", write(file, "unsynced,", 9));
    say("flock(file)", flock(file, LOCK_EX | LOCK_NB));
    say("chdir(mnt/dir)", chdir("mnt/dir"));

    mark(trigger_fd, "TRIGGER", absolute("trigger.done"));
    say("write(file, lost)", write(file, "lost,", 5));
    say_open("openat(top, mnt/outage, O_CREAT)",
             openat(top, "mnt/outage", O_WRONLY | O_CREAT, 0644));
    say("unlinkat(top, mnt/idle)", unlinkat(top, "mnt/idle", 0));
    say_open("open(kept), cwd inside", open("kept", O_RDONLY));
    say_ok("getcwd()", getcwd(buf, PATH_MAX) ? 0 : -1);

    mark(recover_fd, "RECOVER", absolute("recover.done"));
    line("# old working directory");
    say_open("open(kept), cwd inside", open("kept", O_RDONLY));
    say("stat(.)", stat(".", &st));
    say_ok("getcwd()", getcwd(buf, PATH_MAX) ? 0 : -1);
    say("chdir(absolute mnt/dir)", chdir(absolute("mnt/dir")));
    say_open("open(kept), after chdir", open("kept", O_RDONLY));
    MUST(fchdir(top));

    line("# old descriptors");
    say("write(file, stale)", write(file, "stale,", 6));
    say("fsync(file)", fsync(file));
    say("fstat(file)", fstat(file, &st));
    say("pread(idle), unused during the outage", pread(idle, buf, 4, 0));
    say_ok("getdents64(dir)", syscall(SYS_getdents64, dir, buf, PAGE));
    say_open("openat(dir, kept)", openat(dir, "kept", O_RDONLY));
    char self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", file);
    say_open("open(/proc/self/fd/file)", open(self, O_RDONLY));

    line("# new opens");
    say("stat(mnt)", stat("mnt", &st));
    say_contents("mnt/file");
    say_contents("mnt/idle");
    say_contents("mnt/outage");
    say_open("openat(top, mnt/dir/kept)", openat(top, "mnt/dir/kept", O_RDONLY));
    int fresh = open("mnt/file", O_WRONLY | O_APPEND);
    say_ok("open(mnt/file, O_APPEND)", fresh);
    say("flock(fresh), old lock never released", flock(fresh, LOCK_EX | LOCK_NB));
    say("write(fresh)", write(fresh, "fresh,", 6));
    say("fsync(fresh)", fsync(fresh));
    say("write(file, stale)", write(file, "stale,", 6));
    say_ok("dup2(fresh, idle)", dup2(fresh, idle));
    say("write(idle), replaced", write(idle, "dup2", 4));
    say("close(file)", close(file));
    say("close(fresh)", close(fresh));
    say_contents("mnt/file");
}

/* ---- reader-gone ---- */

static void write_without_reader(const char* name, int fd, int copy, int ep) {
    sigset_t only, pending;
    int unread;

    subject = name;
    line("# @");
    say_poll("poll(@, POLLOUT)", fd, POLLOUT);
    say_poll("poll(@, 0)", fd, 0);
    say_epoll("epoll_wait(@, EPOLLOUT)", ep);
    say_select(fd);
    say_piped("write(@, 0 bytes)", write(fd, "", 0));
    hit_by_self = 0;
    say_piped("write(@), handled", write(fd, "x", 1));
    line("siginfo is SI_USER with own pid = %s", hit_by_self ? "yes" : "no");
    say_piped("writev(@), handled", writev(fd, two_parts, 2));
    say_piped("write(dup of @), handled", write(copy, "x", 1));
    say_piped("pwrite(@)", pwrite(fd, "x", 1, 0));

    signal(SIGPIPE, SIG_IGN);
    say("write(@), ignored", write(fd, "x", 1));
    say("writev(@), ignored", writev(fd, two_parts, 2));
    handle(SIGPIPE, 0);

    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    say("write(@), blocked", write(fd, "x", 1));
    say_piped("writev(@), blocked", writev(fd, two_parts, 2));
    sigpending(&pending);
    say("sigpending has SIGPIPE", sigismember(&pending, SIGPIPE));
    say_piped("unblock SIGPIPE", pthread_sigmask(SIG_UNBLOCK, &only, NULL));

    for (int vector = 0; vector < 2; vector++) {
        pid_t pid = spawn();
        if (pid == 0) {
            signal(SIGPIPE, SIG_DFL);
            _exit((vector ? writev(fd, two_parts, 2) : write(fd, "x", 1)) < 0);
        }
        say_exit(vector ? "child: writev(@), default" : "child: write(@), default", pid);
    }
    say("ioctl(@, FIONREAD)", ioctl(fd, FIONREAD, &unread) < 0 ? -1 : unread);
    say_piped("close(dup of @)", close(copy));
}

static void reader_gone(void) {
    enum { PLAIN, FIFO, FULL, BLOCKED, PARTIAL, PIPES };
    static struct sleeper blocked, partial;
    int r[PIPES], w[PIPES], ends[2], control[2];

    handle(SIGPIPE, 0);
    MUST(mkfifo("fifo", 0644));
    for (int i = 0; i < PIPES; i++) {
        if (i == FIFO) {
            ends[0] = MUST(open("fifo", O_RDONLY | O_NONBLOCK));
            ends[1] = MUST(open("fifo", O_WRONLY));
        } else {
            MUST(pipe2(ends, i == FULL ? O_NONBLOCK : 0));
        }
        r[i] = ends[0];
        w[i] = victim(ends[1]);
        MUST(fcntl(w[i], F_SETPIPE_SZ, PIPE_SIZE));
    }
    MUST(pipe(control));
    pid_t reader = spawn();
    while (reader == 0) pause();
    for (int i = 0; i < PIPES; i++) close(r[i]);
    int pipe_copy = MUST(dup(w[PLAIN])), fifo_copy = MUST(dup(w[FIFO]));
    int pipe_ep = watch(w[PLAIN], EPOLLOUT), fifo_ep = watch(w[FIFO], EPOLLOUT);

    say("write(pipe)", write(w[PLAIN], "early", 5));
    say("write(fifo)", write(w[FIFO], "early", 5));
    say_poll("poll(pipe, POLLOUT)", w[PLAIN], POLLOUT);
    MUST(write(w[FULL], zeros, PIPE_SIZE));
    say("write(full nonblocking pipe)", write(w[FULL], "x", 1));
    MUST(write(w[BLOCKED], zeros, PIPE_SIZE));
    put_to_sleep(&blocked, w[BLOCKED], 1);
    put_to_sleep(&partial, w[PARTIAL], 2 * PIPE_SIZE);

    mark(trigger_fd, "TRIGGER", NULL);
    if (real) end_process(reader);

    line("# writers that were already blocked");
    say_sleeper("write(full pipe, 1 byte)", &blocked);
    say_sleeper("write(empty pipe, 131072 bytes)", &partial);
    say_signals();
    write_without_reader("pipe", w[PLAIN], pipe_copy, pipe_ep);
    write_without_reader("fifo", w[FIFO], fifo_copy, fifo_ep);
    line("# full nonblocking pipe");
    say_poll("poll(full pipe, POLLOUT)", w[FULL], POLLOUT);
    say_piped("write(full pipe)", write(w[FULL], "x", 1));
    line("# a new reader for the fifo");
    say_open("open(fifo, O_WRONLY|O_NONBLOCK)", open("fifo", O_WRONLY | O_NONBLOCK));
    int fresh = open("fifo", O_RDONLY | O_NONBLOCK);
    say_ok("open(fifo, O_RDONLY|O_NONBLOCK)", fresh);
    say_piped("write(fifo)", write(w[FIFO], "late", 4));
    say("read(new reader)", read(fresh, buf, PAGE));
    line("# controls");
    say_piped("write(pipe with a reader left)", write(control[1], "x", 1));
    say("read(pipe with a reader left)", read(control[0], buf, 1));
    say_piped("close(pipe)", close(w[PLAIN]));
    if (!real) end_process(reader);
}

/* ---- peer-reset, peer-closed ---- */

/* A socket error is reported once, so each opening move has its own connection. */
enum { SEND, NOSIGNAL, RECV, UNREAD, SOERROR, SHUTDOWN, SLEEPING, CONNECTIONS };

struct address {
    struct sockaddr_storage storage;
    socklen_t size;
};

static int listen_on(int family, const char* path, int port, struct address* a) {
    int fd = MUST(socket(family, SOCK_STREAM, 0)), on = 1;
    struct sockaddr_in in = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un un = {AF_UNIX, ""};
    if (family == AF_UNIX) {
        strcpy(un.sun_path, path);
        MUST(bind(fd, (struct sockaddr*)&un, sizeof un));
    } else {
        MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
        MUST(bind(fd, (struct sockaddr*)&in, sizeof in));
    }
    MUST(listen(fd, 16));
    a->size = sizeof a->storage;
    MUST(getsockname(fd, (struct sockaddr*)&a->storage, &a->size));
    return fd;
}

static int dial(const struct address* a) {
    int fd = MUST(socket(a->storage.ss_family, SOCK_STREAM, 0));
    MUST(connect(fd, (const struct sockaddr*)&a->storage, a->size));
    return fd;
}

/* Answers one ping per connection, then holds them all until it is killed.
 * TCP resets through SO_LINGER 0; AF_UNIX resets by leaving a byte unread. */
static void peer(const int listeners[2], int reset) {
    struct linger abortive = {1, 0};
    for (int is_unix = 0; is_unix < 2; is_unix++)
        for (int i = 0; i < CONNECTIONS; i++) {
            int fd = MUST(accept(listeners[is_unix], NULL, NULL));
            MUST(recv(fd, buf, reset && is_unix ? 3 : 4, MSG_WAITALL));
            if (reset && !is_unix)
                MUST(setsockopt(fd, SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive));
            MUST(write(fd, "pongextra", i == UNREAD ? 9 : 4));
        }
    for (;;) pause();
}

static void say_so_error(int fd) {
    int error;
    socklen_t size = sizeof error;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
        say("SO_ERROR(@)", -1);
    else
        line("SO_ERROR(@) = %s", error_name(error));
}

static void say_peer_name(int fd) {
    struct address a = {.size = sizeof a.storage};
    say("getpeername(@)", getpeername(fd, (struct sockaddr*)&a.storage, &a.size));
}

/* The pause lets a reset provoked by the data come back. */
static void say_sent(const char* what, long r) {
    say_piped(what, r);
    nap(50);
}

static void use_without_peer(const char* name, const int* c, int ep, struct sleeper* sleeper) {
    const char* polled = "poll(@, POLLIN|POLLOUT|POLLRDHUP)";
    const short all = POLLIN | POLLOUT | POLLRDHUP;

    subject = name;
    line("# @: a reader that was already blocked");
    say_sleeper("read(@)", sleeper);

    line("# @: send first");
    say_poll(polled, c[SEND], all);
    say_epoll("epoll_wait(@, EPOLLIN|EPOLLOUT|EPOLLRDHUP)", ep);
    say_peer_name(c[SEND]);
    say_sent("send(@)", send(c[SEND], "x", 1, 0));
    say_poll(polled, c[SEND], all);
    say_sent("send(@) again", send(c[SEND], "x", 1, 0));
    say_sent("write(@)", write(c[SEND], "x", 1));
    say_sent("write(@, 0 bytes)", write(c[SEND], "", 0));
    say("recv(@)", recv(c[SEND], buf, 16, 0));
    say_so_error(c[SEND]);
    say_peer_name(c[SEND]);
    say("shutdown(@, SHUT_WR)", shutdown(c[SEND], SHUT_WR));
    say("close(@)", close(c[SEND]));

    line("# @: MSG_NOSIGNAL, the second time through a dup");
    int copy = MUST(dup(c[NOSIGNAL]));
    say_sent("send(@, MSG_NOSIGNAL)", send(c[NOSIGNAL], "x", 1, MSG_NOSIGNAL));
    say_sent("send(dup of @, MSG_NOSIGNAL)", send(copy, "x", 1, MSG_NOSIGNAL));

    line("# @: recv first");
    say("recv(@)", recv(c[RECV], buf, 16, 0));
    say("recv(@) again", recv(c[RECV], buf, 16, 0));
    say_poll(polled, c[RECV], all);
    say_sent("write(@)", write(c[RECV], "x", 1));
    say_so_error(c[RECV]);

    line("# @: five bytes arrived before the event");
    say("recv(@)", recv(c[UNREAD], buf, 16, 0));
    say("recv(@) again", recv(c[UNREAD], buf, 16, 0));
    say("recv(@) a third time", recv(c[UNREAD], buf, 16, 0));

    line("# @: SO_ERROR first");
    say_so_error(c[SOERROR]);
    say_so_error(c[SOERROR]);
    say("recv(@)", recv(c[SOERROR], buf, 16, 0));
    say_sent("writev(@)", writev(c[SOERROR], two_parts, 2));

    line("# @: shutdown first");
    say("shutdown(@, SHUT_RDWR)", shutdown(c[SHUTDOWN], SHUT_RDWR));
    say("recv(@)", recv(c[SHUTDOWN], buf, 16, 0));
    say("close(@)", close(c[SHUTDOWN]));
}

static void peer_gone(int reset) {
    static struct sleeper sleepers[2];
    const char *names[] = {"tcp", "unix"}, *port = getenv("PROBE_PORT");
    struct timeval patience = {0, 100000}; /* ends a recv on a healthy connection */
    struct address at[2], other;
    int c[2][CONNECTIONS], ep[2];
    int listeners[] = {listen_on(AF_INET, NULL, port ? atoi(port) : 0, &at[0]),
                       listen_on(AF_UNIX, "peer.sock", 0, &at[1])};

    handle(SIGPIPE, 0);
    pid_t pid = spawn();
    if (pid == 0) peer(listeners, reset);
    for (int f = 0; f < 2; f++) {
        long answered = 0;
        for (int i = 0; i < CONNECTIONS; i++) {
            int fd = c[f][i] = victim(dial(&at[f]));
            MUST(write(fd, "ping", 4));
            answered += recv(fd, buf, 4, MSG_WAITALL) == 4;
            if (i != SLEEPING)
                MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
        }
        subject = names[f];
        say("@ connections answering a ping", answered);
        await_poll(c[f][UNREAD], POLLIN);
        ep[f] = watch(c[f][SEND], EPOLLIN | EPOLLOUT | EPOLLRDHUP);
        put_to_sleep(&sleepers[f], c[f][SLEEPING], 0);
    }
    int other_listener = listen_on(AF_INET, NULL, 0, &other), client = dial(&other);
    int server = MUST(accept(other_listener, NULL, NULL));

    mark(trigger_fd, "TRIGGER", NULL);
    if (real) {
        end_process(pid);
        for (int f = 0; f < 2; f++)
            for (int i = 0; i < CONNECTIONS; i++) await_poll(c[f][i], POLLRDHUP);
    }
    for (int f = 0; f < 2; f++) use_without_peer(names[f], c[f], ep[f], &sleepers[f]);

    line("# controls");
    say_piped("send(tcp on another port)", send(client, "x", 1, 0));
    say("recv(tcp on another port)", recv(server, buf, 1, 0));
    if (!real) end_process(pid);
}

static void peer_reset(void) {
    peer_gone(1);
}
static void peer_closed(void) {
    peer_gone(0);
}

/* ---- disk-full: exactly two pages are free when the event begins ---- */

static void say_free(void) {
    struct statfs fs;
    long bytes = statfs("mnt", &fs) < 0 ? -1 : (long)fs.f_bavail * fs.f_bsize;
    if (bytes > 1 << 20)
        line("statfs(mnt) available bytes = plenty");
    else
        say("statfs(mnt) available bytes", bytes);
}

static void disk_full(void) {
    int file = create("mnt/file", "", 0), tail = create("mnt/tail", zeros, 100);
    int held = create("mnt/held", zeros, 2 * PAGE), reserved = create("mnt/reserved", "", 0);
    int outside = create("outside", "", 0), copy = MUST(dup(file));
    close(create("mnt/spare", zeros, PAGE));
    say("write(file, 4096)", write(file, zeros, PAGE));
    say("fallocate(reserved, 4096)", fallocate(reserved, 0, 0, PAGE));
    mark(trigger_fd, "TRIGGER", "trigger.done");

    line("# reaching the limit");
    say_free();
    say("fallocate(file, 12288 more)", fallocate(file, FALLOC_FL_KEEP_SIZE, PAGE, 3 * PAGE));
    say("write(file, 12288)", write(file, zeros, 3 * PAGE));
    say("write(file, 1)", write(file, zeros, 1));
    say("writev(file)", writev(file, two_parts, 2));
    say("write(dup of file, 1)", write(copy, zeros, 1));
    say("write(file, 0)", write(file, zeros, 0));
    say("lseek(file, 0, SEEK_CUR)", lseek(file, 0, SEEK_CUR));
    say_size("fstat(file) size", file);
    say_free();

    line("# space that is already allocated");
    say("pwrite(file, 4096), in place", pwrite(file, zeros, PAGE, 0));
    say("pwrite(file, 200), from 100 before the end", pwrite(file, zeros, 200, 3 * PAGE - 100));
    say("write(tail, 100), file of 100 bytes", write(tail, zeros, 100));
    say("write(tail, 8192)", write(tail, zeros, 2 * PAGE));
    say("write(tail, 1)", write(tail, zeros, 1));
    say("write(reserved, 4096)", write(reserved, zeros, PAGE));
    say("pread(file, 4096)", pread(file, buf, PAGE, 0));

    line("# metadata");
    int fresh = open("mnt/new", O_RDWR | O_CREAT, 0644);
    say_ok("open(mnt/new, O_CREAT)", fresh);
    say("write(new, 1)", write(fresh, zeros, 1));
    say("fallocate(new, 4096)", fallocate(fresh, 0, 0, PAGE));
    say("ftruncate(new, 1048576)", ftruncate(fresh, 1 << 20));
    say("pwrite(new, 1), into the hole", pwrite(fresh, zeros, 1, 0));
    pid_t pid = spawn();
    if (pid == 0) {
        volatile char* page = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fresh, 0);
        if (page == MAP_FAILED) _exit(1);
        page[0] = 1;
        _exit(0);
    }
    say_exit("child storing into the mapped hole", pid);
    say("mkdir(mnt/dir)", mkdir("mnt/dir", 0755));
    say("rename(mnt/new, mnt/renamed)", rename("mnt/new", "mnt/renamed"));
    say("fsync(file)", fsync(file));
    say("fdatasync(file)", fdatasync(file));
    say("close(new)", close(fresh));

    line("# freeing space");
    say("unlink(mnt/spare), 4096 bytes", unlink("mnt/spare"));
    say("write(file, 8192)", write(file, zeros, 2 * PAGE));
    say("unlink(mnt/held), 8192 bytes, still open", unlink("mnt/held"));
    say("write(file, 1)", write(file, zeros, 1));
    say("close(held)", close(held));
    say("write(file, 12288)", write(file, zeros, 3 * PAGE));
    say("ftruncate(tail, 0)", ftruncate(tail, 0));
    say("write(file, 8192)", write(file, zeros, 2 * PAGE));
    say_size("fstat(file) size", file);
    say("close(file)", close(file));

    line("# controls");
    say("write(outside, 65536)", write(outside, zeros, 65536));
    say("fsync(outside)", fsync(outside));
}

/* ---- interrupt: one SIGUSR1 hits each call while it is blocked ---- */

enum { READ, WRITE, POLL, EPOLL, SLEEP, FUTEX, TIMED_FUTEX, COND, ACCEPT, TIMED_RECV, WAIT, CALLS };

static struct {
    int call, pipe[2], pair[2], listener, word;
    atomic_int returned;
    struct address address;
    pid_t child;
    pthread_t main;
    pthread_mutex_t lock;
    pthread_cond_t cond;
} scene = {.lock = PTHREAD_MUTEX_INITIALIZER, .cond = PTHREAD_COND_INITIALIZER};

/* Signals the blocked call (with --real), then lets it finish if it still waits. */
static void* director(void* unused) {
    await_sleep(getpid());
    if (real) pthread_kill(scene.main, SIGUSR1);
    nap(150);
    if (scene.returned) return unused;
    switch (scene.call) {
        case READ:
        case POLL:
        case EPOLL: MUST(write(scene.pipe[1], "x", 1)); break;
        case WRITE: MUST(read(scene.pipe[0], buf, PIPE_SIZE)); break;
        case FUTEX:
        case TIMED_FUTEX: syscall(SYS_futex, &scene.word, FUTEX_WAKE, 1, 0, 0, 0); break;
        case COND:
            scene.word = 1;
            pthread_cond_signal(&scene.cond);
            break;
        case ACCEPT: close(dial(&scene.address)); break;
        case TIMED_RECV: MUST(write(scene.pair[1], "x", 1)); break;
        case WAIT: kill(scene.child, SIGKILL); break;
    }
    return unused;
}

static long block_in(int call, int ep) {
    struct pollfd p = {scene.pipe[0], POLLIN, 0};
    struct timespec second = {1, 0}, ten = {10, 0};
    struct epoll_event e;
    char byte;
    int fd;

    switch (call) {
        case READ: return read(scene.pipe[0], &byte, 1);
        case WRITE: return write(scene.pipe[1], zeros, 2 * PIPE_SIZE);
        case POLL: return poll(&p, 1, -1);
        case EPOLL: return epoll_wait(ep, &e, 1, -1);
        case SLEEP: return nanosleep(&second, NULL);
        case FUTEX: return syscall(SYS_futex, &scene.word, FUTEX_WAIT, 0, NULL, 0, 0);
        case TIMED_FUTEX: return syscall(SYS_futex, &scene.word, FUTEX_WAIT, 0, &ten, 0, 0);
        case COND: /* 1: woken by pthread_cond_signal, 0: woken early */
            pthread_mutex_lock(&scene.lock);
            errno = pthread_cond_wait(&scene.cond, &scene.lock);
            pthread_mutex_unlock(&scene.lock);
            return errno ? -1 : scene.word;
        case ACCEPT: return (fd = accept(scene.listener, NULL, NULL)) < 0 ? -1 : close(fd);
        case TIMED_RECV: return recv(scene.pair[0], &byte, 1, 0);
        default: return waitpid(scene.child, NULL, 0) < 0 ? -1 : 0;
    }
}

static void interrupt(void) {
    static const char* names[CALLS] = {
        "read(empty pipe)",
        "write(empty pipe, 131072 bytes)",
        "poll(empty pipe)",
        "epoll_wait(empty pipe)",
        "nanosleep(1 s)",
        "futex(FUTEX_WAIT)",
        "futex(FUTEX_WAIT, timeout)",
        "pthread_cond_wait, woken by its condition",
        "accept",
        "recv(SO_RCVTIMEO)",
        "waitpid",
    };
    struct timeval patience = {10, 0};

    scene.main = pthread_self();
    scene.listener = listen_on(AF_UNIX, "idle.sock", 0, &scene.address);
    handle(SIGUSR1, 0);
    mark(trigger_fd, "TRIGGER", NULL);
    for (int restart = 0; restart < 2; restart++) {
        line("# %s SA_RESTART", restart ? "with" : "without");
        handle(SIGUSR1, restart ? SA_RESTART : 0);
        for (int call = 0; call < CALLS; call++) {
            if (call == WAIT && (scene.child = spawn()) == 0)
                for (;;) pause();
            MUST(pipe(scene.pipe));
            MUST(fcntl(scene.pipe[1], F_SETPIPE_SZ, PIPE_SIZE));
            MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, scene.pair));
            MUST(setsockopt(scene.pair[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
            int ep = watch(scene.pipe[0], EPOLLIN);
            scene.call = call;
            scene.returned = scene.word = 0;
            pthread_t thread = start(director, NULL);
            hits = 0;
            long r = block_in(call, ep);
            int seen = hits;
            scene.returned = 1;
            say(names[call], r);
            line("signal SIGUSR1 x%d", seen);
            pthread_join(thread, NULL);
            if (call == WAIT && r < 0) end_process(scene.child);
            int fds[] = {ep, scene.pipe[0], scene.pipe[1], scene.pair[0], scene.pair[1]};
            for (int i = 0; i < COUNT(fds); i++) close(fds[i]);
        }
    }
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } events[] = {
        {"mount-lost", mount_lost}, {"mount-back", mount_back},   {"reader-gone", reader_gone},
        {"peer-reset", peer_reset}, {"peer-closed", peer_closed}, {"disk-full", disk_full},
        {"interrupt", interrupt},
    };
    real = argc == 3 && !strcmp(argv[2], "--real");
    for (int i = 0; argc == 2 + real && i < COUNT(events); i++) {
        if (strcmp(argv[1], events[i].name)) continue;
        alarm(60);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        MUST(getcwd(cwd, sizeof cwd) ? 0 : -1);
        mkdir("mnt", 0755);
        trigger_fd = MUST(open("trigger", O_WRONLY | O_CREAT | O_TRUNC, 0644));
        recover_fd = MUST(open("recover", O_WRONLY | O_CREAT | O_TRUNC, 0644));
        events[i].run();
        return 0;
    }
    fputs("usage: probe EVENT [--real]\nevents:", stderr);
    for (int i = 0; i < COUNT(events); i++) fprintf(stderr, " %s", events[i].name);
    fputc('\n', stderr);
    return 2;
}
