/* errno_probe ERRNO real|injected SEED COUNT
 *
 * Makes COUNT random calls, and prints all that each one does: its result, signals, what it stores,
 * and the state that it leaves. With `real`, the probe brings about what would cause ERRNO. With
 * `injected` it does not, and names its thread "armed" during each call for a fault to select.
 * It has no list of where ERRNO is possible: where the cause has no effect, the call succeeds. */

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { last_fd = 40, rwf_nosignal = 0x100, long_wait = 1050 };

static int wanted;
static bool real;
static int last_error;
static bool may_interrupt;
static uint64_t state;
static atomic_int signals[NSIG];
static atomic_bool call_began;
static atomic_bool in_call;
static pthread_t interrupter;

static int below(int limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)limit);
}

static int choose(const char* label, int limit) {
    const int choice = below(limit);
    printf(" %s=%d", label, choice);
    return choice;
}

static void need(bool done, const char* what) {
    if (done) return;
    perror(what);
    exit(2);
}

static void count_signal(int number) {
    ++signals[number];
}

static bool main_thread_sleeps(void) {
    char text[256] = "";
    const int fd = open("/proc/self/stat", O_RDONLY);
    need(read(fd, text, sizeof text - 1) > 0, "/proc/self/stat");
    close(fd);
    return strstr(text, ") S ") != NULL;
}

static void* interrupt_if_asleep(void* unused) {
    while (!call_began) sched_yield();
    while (in_call && !main_thread_sleeps()) sched_yield();
    if (in_call && may_interrupt) syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
    return unused;
}

static void arm(void) {
    if (real && wanted == EINTR) pthread_create(&interrupter, NULL, interrupt_if_asleep, NULL);
    prctl(PR_SET_NAME, "armed");
    in_call = true;
    call_began = true;
}

static void show(long result) {
    if (result < 0) {
        printf(" %s", strerrorname_np(errno));
    } else {
        printf(" %ld", result);
    }
}

static void disarm(long result) {
    last_error = result < 0 ? errno : 0;
    in_call = false;
    prctl(PR_SET_NAME, "probe");
    if (real && wanted == EINTR) pthread_join(interrupter, NULL);
    call_began = false;
    printf(" ->");
    errno = last_error;
    show(result);
    printf(" SIGPIPE=%d SIGXFSZ=%d", atomic_exchange(&signals[SIGPIPE], 0),
           atomic_exchange(&signals[SIGXFSZ], 0));
}

#define ARMED(call) (arm(), disarm(call))

static void set_blocking(int fd, bool blocking) {
    const int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

static void await(int fd, short events) {
    struct pollfd entry = {fd, events, 0};
    poll(&entry, 1, -1);
}

/* Descriptors */

enum Kind { a_pipe, unix_stream, unix_seqpacket, unix_datagram, tcp, udp, an_eventfd, kinds };

struct Server {
    int fd;
    struct sockaddr_storage address;
    socklen_t size;
};

static int socket_of(enum Kind kind) {
    const int type = kind == unix_stream || kind == tcp ? SOCK_STREAM
                     : kind == unix_seqpacket           ? SOCK_SEQPACKET
                                                        : SOCK_DGRAM;
    return socket(kind >= tcp ? AF_INET : AF_UNIX, type, 0);
}

static struct Server bound(enum Kind kind) {
    struct Server server = {.fd = socket_of(kind), .size = sizeof server.address};
    const struct sockaddr_in loopback = {.sin_family = AF_INET,
                                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const struct sockaddr_un file = {.sun_family = AF_UNIX, .sun_path = "socket"};
    unlink(file.sun_path);
    const int result = kind >= tcp ? bind(server.fd, (const void*)&loopback, sizeof loopback)
                                   : bind(server.fd, (const void*)&file, sizeof file);
    need(result == 0, "bind");
    getsockname(server.fd, (void*)&server.address, &server.size);
    return server;
}

static int connect_to(int fd, const struct Server* server) {
    return connect(fd, (const void*)&server->address, server->size);
}

struct Pair {
    int ours;
    int theirs;
};

static struct Pair pair_of(enum Kind kind, bool reads) {
    int ends[2];
    if (kind == a_pipe) {
        need(pipe(ends) == 0, "pipe");
        return (struct Pair){ends[!reads], ends[reads]};
    }
    if (kind == an_eventfd) {
        const int fd = eventfd(0, 0);
        return (struct Pair){fd, dup(fd)};
    }
    if (kind < tcp) {
        const int types[] = {0, SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};
        need(socketpair(AF_UNIX, types[kind], 0, ends) == 0, "socketpair");
        return (struct Pair){ends[0], ends[1]};
    }
    const struct Server server = bound(kind);
    if (kind == udp) {
        const struct Server client = bound(kind);
        need(connect_to(client.fd, &server) == 0 && connect_to(server.fd, &client) == 0, "udp");
        return (struct Pair){client.fd, server.fd};
    }
    const int client = socket_of(kind);
    need(listen(server.fd, 1) == 0 && connect_to(client, &server) == 0, "tcp");
    return (struct Pair){client, accept(server.fd, NULL, NULL)};
}

static const uint64_t one = 1;

static void fill(int fd) {
    static const char block[4096];
    const int flags = fcntl(fd, F_GETFL);
    set_blocking(fd, false);
    while (write(fd, block, sizeof block) > 0) continue;
    fcntl(fd, F_SETFL, flags);
}

static void give(struct Pair pair) {
    need(write(pair.theirs, &one, sizeof one) == sizeof one, "give");
    await(pair.ours, POLLIN);
}

/* Reads and writes */

enum Form { plain, vector, with_rw_flags, message, message_header, messages, spliced, forms };

struct Transfer {
    enum Form form;
    bool reads;
    bool at_once; /* By the call's own flag, where it has one. */
    bool quietly; /* Without SIGPIPE, likewise. */
    size_t size;
};

/* Whether this kernel's pipes take the RWF_* flag. */
static bool takes(int flag) {
    const struct Pair pair = pair_of(a_pipe, false);
    const struct iovec data = {"x", 1};
    return pwritev2(pair.ours, &data, 1, -1, flag) == 1;
}

static void transfer(int fd, struct Transfer how) {
    uint64_t value = how.reads ? 7 : 1;
    struct iovec data = {&value, how.size};
    struct mmsghdr header = {.msg_hdr = {.msg_iov = &data, .msg_iovlen = 1}, .msg_len = 7};
    struct timespec left = {long_wait, 0};
    const int rw = (how.at_once && takes(RWF_NOWAIT) ? RWF_NOWAIT : 0) |
                   (how.quietly && takes(rwf_nosignal) ? rwf_nosignal : 0);
    const int msg = (how.at_once ? MSG_DONTWAIT : 0) | (how.quietly ? MSG_NOSIGNAL : 0);
    switch (how.form) {
        case plain:
            ARMED(how.reads ? read(fd, &value, how.size) : write(fd, &value, how.size));
            break;
        case vector: ARMED(how.reads ? readv(fd, &data, 1) : writev(fd, &data, 1)); break;
        case with_rw_flags:
            ARMED(how.reads ? preadv2(fd, &data, 1, -1, rw) : pwritev2(fd, &data, 1, -1, rw));
            break;
        case message:
            ARMED(how.reads ? recv(fd, &value, how.size, msg) : send(fd, &value, how.size, msg));
            break;
        case message_header:
            ARMED(how.reads ? recvmsg(fd, &header.msg_hdr, msg)
                            : sendmsg(fd, &header.msg_hdr, msg));
            break;
        case messages:
            ARMED(how.reads ? recvmmsg(fd, &header, 1, msg, &left) : sendmmsg(fd, &header, 1, msg));
            break;
        default: {
            const struct Pair other = pair_of(a_pipe, !how.reads);
            const unsigned flags = how.at_once ? SPLICE_F_NONBLOCK : 0;
            if (!how.reads) give(other);
            ARMED(splice(how.reads ? fd : other.ours, NULL, how.reads ? other.ours : fd, NULL,
                         how.size, flags));
        }
    }
    printf(" value=%d length=%u left=%ld", (int)value, header.msg_len, left.tv_sec / 100);
}

/* Whether the program has asked not to wait. */
static bool choose_mode(int fd, enum Kind kind, struct Transfer how) {
    const int mode = choose("mode", 3);
    if (mode == 1) set_blocking(fd, false);
    const bool has_timeout = mode == 2 && kind != a_pipe && kind != an_eventfd;
    if (has_timeout) {
        const struct timeval time = {wanted == EAGAIN ? 0 : long_wait, 1};
        setsockopt(fd, SOL_SOCKET, how.reads ? SO_RCVTIMEO : SO_SNDTIMEO, &time, sizeof time);
    }
    const bool has_flag = how.form >= message || (how.form == with_rw_flags && takes(RWF_NOWAIT));
    return mode == 1 || has_timeout || (how.at_once && has_flag);
}

static void stop_reading(struct Pair pair, enum Kind kind) {
    if (kind == tcp) {
        /* As after a reset that has been reported. */
        shutdown(pair.ours, SHUT_WR);
    } else if (shutdown(pair.theirs, SHUT_RD) < 0) {
        close(pair.theirs);
    }
}

static void close_with_data_unread(struct Pair pair) {
    give((struct Pair){pair.theirs, pair.ours});
    close(pair.theirs);
    await(pair.ours, POLLHUP);
}

static void try_transfer(void) {
    const bool ends_wait = wanted == EINTR || wanted == EAGAIN;
    struct Transfer how = {.reads = choose("reads", 2), .size = sizeof one};
    /* The network's buffers empty by themselves, so they cannot be kept full. */
    enum Kind kind = choose("kind", ends_wait && !how.reads ? tcp : kinds);
    if (wanted == ECONNRESET && kind == unix_datagram) kind = tcp;
    /* A writer on a Unix stream learns of a reset only while it is blocked. */
    if (wanted == ECONNRESET && kind == unix_stream) how.reads = true;
    how.form = choose("form", kind == an_eventfd ? message : kind == a_pipe ? forms : spliced);
    /* A splice writes to a pipe whichever way it goes. */
    if (wanted == EPIPE && how.form == spliced) how.reads = false;
    how.at_once = choose("at_once", 2);
    how.quietly = choose("quietly", 2);
    if (kind == a_pipe && choose("empty", 6) == 0) how.size = 0;
    const struct Pair pair = pair_of(kind, how.reads);
    const bool has_limit = choose_mode(pair.ours, kind, how);

    const bool is_unready = wanted == EINTR || (wanted == EAGAIN && real && has_limit);
    const bool is_reset = wanted == ECONNRESET && kind != a_pipe && kind <= tcp;
    if (is_unready && !how.reads) fill(pair.ours);
    if (!is_unready && !is_reset && how.reads) give(pair);
    if (real && is_reset) close_with_data_unread(pair);
    if (real && wanted == EPIPE) stop_reading(pair, kind);
    transfer(pair.ours, how);
    printf(" flags=%o", fcntl(pair.ours, F_GETFL));

    if (!ends_wait || !how.reads || last_error != wanted) return;
    /* The descriptor still works, and the call took nothing from it. */
    if (is_unready) give(pair);
    uint64_t value = 0;
    show(read(pair.ours, &value, sizeof value));
    printf(" then=%d", (int)value);
}

/* Connections */

static void try_connect(void) {
    const enum Kind kind = 1 + choose("kind", udp);
    const bool has_listener = kind != udp && kind != unix_datagram;
    const struct Server server = bound(kind);
    const bool is_refused = real && wanted == ECONNREFUSED;
    if (has_listener && !is_refused) listen(server.fd, 0);
    if (has_listener && wanted == EINTR) {
        need(connect_to(socket_of(kind), &server) == 0, "fill the backlog");
        await(server.fd, POLLIN);
    }
    if (!has_listener && is_refused) close(server.fd);

    const int fd = socket_of(kind);
    const bool blocking = choose("blocking", 2);
    set_blocking(fd, blocking);
    ARMED(connect_to(fd, &server));
    printf(" flags=%o", fcntl(fd, F_GETFL));
    if (wanted == ECONNREFUSED) await(fd, POLLOUT);

    int error = 0;
    socklen_t size = sizeof error;
    struct pollfd entry = {fd, POLLIN | POLLOUT, 0};
    poll(&entry, 1, 0);
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    /* A socket that is refused at once keeps marks of its handshake, which no program needs. */
    if (wanted == EINTR || !blocking) printf(" revents=%x", (unsigned)entry.revents);
    printf(" SO_ERROR=%d peer", error);
    struct sockaddr_storage peer;
    size = sizeof peer;
    show(getpeername(fd, (void*)&peer, &size));
    set_blocking(fd, false);
    if (wanted == EINTR) show(connect_to(fd, &server));
}

static void try_accept(void) {
    const enum Kind kind = choose("tcp", 2) ? tcp : unix_stream;
    const bool blocking = wanted != EAGAIN && choose("blocking", 2);
    const struct Server server = bound(kind);
    listen(server.fd, 1);
    set_blocking(server.fd, blocking);
    const bool is_idle = wanted == EINTR || (wanted == EAGAIN && real);
    if (!is_idle) {
        need(connect_to(socket_of(kind), &server) == 0, "connect");
        await(server.fd, POLLIN);
    }
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (real && wanted == EMFILE) setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    ARMED(accept(server.fd, (void*)&peer, &size) < 0 ? -1 : 0);
    setrlimit(RLIMIT_NOFILE, &limit);
    printf(" size=%u", size);
    if (wanted != EMFILE) return;
    printf(" still waiting");
    show(accept(server.fd, NULL, NULL) < 0 ? -1 : 0);
}

static void try_connect_with_timeout(void) {
    const struct Server server = bound(tcp);
    listen(server.fd, 0);
    need(connect_to(socket_of(tcp), &server) == 0, "fill the backlog");
    await(server.fd, POLLIN);
    const int fd = socket_of(tcp);
    const struct timeval time = {real ? 0 : long_wait, 1};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time);
    set_blocking(fd, choose("blocking", 2));
    ARMED(connect_to(fd, &server));
    printf(" flags=%o", fcntl(fd, F_GETFL));
    set_blocking(fd, false);
    show(connect_to(fd, &server));
}

/* Waits */

static void try_futex_timeout(void) {
    uint32_t word = 0;
    const int operation = choose("bitset", 2) ? FUTEX_WAIT_BITSET_PRIVATE : FUTEX_WAIT_PRIVATE;
    struct timespec time = {real ? 0 : INT32_MAX, 5};
    ARMED(syscall(SYS_futex, &word, operation, 0, &time, NULL, FUTEX_BITSET_MATCH_ANY));
    printf(" word=%u time=%ld", word, time.tv_nsec);
}

static void try_reaped_child(void) {
    const pid_t child = fork();
    if (child == 0) _exit(3);
    if (real) waitpid(child, NULL, 0);
    siginfo_t info;
    memset(&info, 1, sizeof info);
    if (choose("waitid", 2)) {
        ARMED(waitid(P_PID, (id_t)child, &info, WEXITED));
    } else {
        ARMED(waitpid(child, &info.si_status, 0));
    }
    for (size_t i = 0; i < sizeof info; ++i) printf("%x", ((const unsigned char*)&info)[i]);
    waitpid(child, NULL, 0);
}

static void try_wait(void) {
    const bool waits = choose("waits", 3) > 0;
    /* A sleep of no time still lasts for the timer's slack, which a signal hits only by luck. */
    may_interrupt = waits;
    const bool has_limit = !waits || choose("has_limit", 2);
    struct timespec time = {waits ? long_wait : 0, 0};
    struct timespec* limit = has_limit ? &time : NULL;
    struct timespec left = {700, 0};
    const int milliseconds = has_limit ? (int)time.tv_sec * 1000 : -1;
    const struct Pair pair = pair_of(a_pipe, true);
    struct pollfd entries[] = {{pair.ours, POLLIN, 7}, {-1, POLLIN, 7}};
    fd_set set;
    FD_ZERO(&set);
    FD_SET(pair.ours, &set);
    siginfo_t info;
    memset(&info, 1, sizeof info);
    sigset_t none;
    sigemptyset(&none);
    uint32_t word = 0;

    switch (choose("call", 11)) {
        case 0: ARMED(syscall(SYS_nanosleep, &time, &left)); break;
        case 1: ARMED(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &time, &left)); break;
        case 2: {
            const struct timespec deadline = {waits ? INT32_MAX : 0, 0};
            ARMED(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, &left));
            break;
        }
        case 3: ARMED(poll(entries, 2, milliseconds)); break;
        case 4: ARMED(syscall(SYS_ppoll, entries, 2, limit, NULL, 0)); break;
        case 5: ARMED(syscall(SYS_pselect6, pair.ours + 1, &set, NULL, NULL, limit, NULL)); break;
        case 6: {
            const int epoll = epoll_create1(0);
            struct epoll_event event = {.events = EPOLLIN};
            epoll_ctl(epoll, EPOLL_CTL_ADD, pair.ours, &event);
            ARMED(epoll_wait(epoll, &event, 1, milliseconds));
            break;
        }
        case 7: ARMED(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, limit)); break;
        case 8: ARMED(syscall(SYS_rt_sigtimedwait, &none, &info, limit, sizeof(uint64_t))); break;
        default: {
            const pid_t child = fork();
            if (child == 0) {
                for (;;) pause();
            }
            const int options = waits ? 0 : WNOHANG;
            if (choose("waitid", 2)) {
                ARMED(waitid(P_PID, (id_t)child, &info, WEXITED | options));
            } else {
                ARMED(waitpid(child, &info.si_status, options));
            }
            kill(child, SIGKILL);
            while (waitpid(child, NULL, 0) < 0) continue;
        }
    }
    printf(" time=%ld left=%ld revents=%d,%d set=%d info=%d,%d,%d,%d", time.tv_sec / 100,
           left.tv_sec / 100, entries[0].revents, entries[1].revents, FD_ISSET(pair.ours, &set),
           info.si_signo, info.si_code, info.si_pid, info.si_status);
}

/* Files */

static void try_open(void) {
    const int flags = choose("truncates", 2) ? O_RDWR | O_TRUNC : O_RDONLY;
    const int fd = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    need(write(fd, "abc", 3) == 3, "write");
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (real && wanted == EMFILE) setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    if (real && wanted != EMFILE) unlink("file");
    if (real && wanted == ELOOP) need(symlink("file", "file") == 0, "symlink");
    if (real && wanted == ENOTDIR) need(symlink("/dev/null/file", "file") == 0, "symlink");
    ARMED(open("file", flags) < 0 ? -1 : 0);
    setrlimit(RLIMIT_NOFILE, &limit);
    printf(" size=%ld", (long)lseek(fd, 0, SEEK_END));
    unlink("file");
}

static void try_full_device(void) {
    const int mode = choose("writable", 4) > 0 ? O_WRONLY : O_RDONLY;
    const struct Transfer how = {.form = choose("form", spliced), .size = sizeof one};
    transfer(open(real ? "/dev/full" : "/dev/null", mode), how);
}

static void try_one(void) {
    void (*const interrupted[])(void) = {try_transfer, try_transfer, try_wait,
                                         try_wait,     try_connect,  try_accept};
    switch (wanted) {
        case EINTR: interrupted[choose("sort", 6)](); break;
        case EAGAIN: (choose("sort", 6) == 0 ? try_accept : try_transfer)(); break;
        case ECONNREFUSED: try_connect(); break;
        case EMFILE: (choose("sort", 2) == 0 ? try_accept : try_open)(); break;
        case ENOENT:
        case ENOTDIR:
        case ELOOP: try_open(); break;
        case EINPROGRESS: try_connect_with_timeout(); break;
        case ETIMEDOUT: try_futex_timeout(); break;
        case ECHILD: try_reaped_child(); break;
        case ENOSPC: (choose("sort", 2) == 0 ? try_full_device : try_transfer)(); break;
        default: try_transfer();
    }
}

int main(int count, char** words) {
    if (count != 5) return 2;
    for (int error = 1; error <= EHWPOISON; ++error) {
        const char* name = strerrorname_np(error);
        if (name != NULL && strcmp(name, words[1]) == 0) wanted = error;
    }
    real = strcmp(words[2], "real") == 0;
    state = strtoull(words[3], NULL, 10);
    const struct sigaction action = {.sa_handler = count_signal};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (long i = strtol(words[4], NULL, 10); i > 0; --i) {
        may_interrupt = true;
        try_one();
        printf("\n");
        for (int fd = STDERR_FILENO + 1; fd < last_fd; ++fd) close(fd);
    }
    return 0;
}
