/* Blocks in the calls that an ignored signal would end under ptrace, while such signals keep
 * coming. Each must end by its own timeout, and no sooner. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "common.h"

enum { WAIT_MS = 60, BIG = 1 << 20 };
static const struct timespec wait_time = {0, WAIT_MS * 1000000L};
static struct timespec start;
static char data[BIG];
static char copy[BIG];

static void timed(const char* what, long result) {
    say(what, result);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const long ms = (now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000;
    /* A socket's timeout is counted in clock ticks. */
    if (ms < WAIT_MS - 11) say("too early", ms);
    start = now;
}

static void* read_slowly(void* fd) {
    for (long done = 0; done < BIG; usleep(1000)) {
        done += must(read(*(int*)fd, copy + done, BIG - done));
    }
    return NULL;
}

static void* write_slowly(void* fd) {
    for (long done = 0; done < BIG; usleep(1000))
        done += must(write(*(int*)fd, data + done, BIG / 32));
    return NULL;
}

static void transfer(const char* what, int ends[2], int kind) {
    memset(copy, 0, BIG);
    struct iovec parts[] = {{data, 100000}, {data, 0}, {data + 100000, BIG - 100000}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    pthread_t other;
    pthread_create(&other, NULL, kind == 3 ? write_slowly : read_slowly, &ends[kind == 3]);
    say(what, kind == 0   ? write(ends[1], data, BIG)
              : kind == 1 ? writev(ends[1], parts, 3)
              : kind == 2 ? sendmsg(ends[1], &message, 0)
                          : recv(ends[0], copy, BIG, MSG_WAITALL));
    pthread_join(other, NULL);
    if (memcmp(data, copy, BIG) != 0 || parts[0].iov_len != 100000 ||
        parts[2].iov_base != data + 100000 || message.msg_iov != parts) {
        say("damaged", 0);
    }
}

int main(void) {
    for (int i = 0; i < BIG; ++i) data[i] = (char)(i % 251);
    signal(SIGUSR1, SIG_IGN);
    const pid_t parent = getpid();
    const pid_t pest = (pid_t)must(fork());
    if (pest == 0) {
        for (int i = 0;; ++i) {
            must(kill(parent, i % 2 ? SIGCHLD : SIGUSR1));
            usleep(2000);
        }
    }

    int pair[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    const struct timeval patience = {0, WAIT_MS * 1000L};
    must(setsockopt(pair[1], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
    const int epoll = (int)must(epoll_create1(0));
    struct epoll_event event;
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    clock_gettime(CLOCK_MONOTONIC, &start);
    timed("epoll_wait", epoll_wait(epoll, &event, 1, WAIT_MS));
    timed("epoll_pwait", epoll_pwait(epoll, &event, 1, WAIT_MS, &wanted));
    timed("sigtimedwait", sigtimedwait(&wanted, NULL, &wait_time));
    timed("recv", recv(pair[1], copy, 1, 0));
    timed("poll", poll(NULL, 0, WAIT_MS));
    timed("nanosleep", nanosleep(&wait_time, NULL));

    int ends[2];
    must(pipe(ends));
    transfer("write", ends, 0);
    transfer("writev", ends, 1);
    transfer("sendmsg", pair, 2);
    transfer("recv all", pair, 3);
    must(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    must(write(pair[1], "abc", 3));
    say("recv a datagram", recv(pair[0], copy, BIG, MSG_WAITALL));
    kill(pest, SIGKILL);
    return waitpid(pest, NULL, 0) < 0;
}
