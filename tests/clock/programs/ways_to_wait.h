/* The kernel's ways to wait for a length of time. Each returns whether its call gave what a timeout
   gives. SIGALRM and SIGUSR1 must be blocked in every thread. */
#pragma once

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline double seconds_of(struct timespec time) {
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double now(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return seconds_of(time);
}

static inline struct timespec spec(double seconds) {
    const time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

static inline struct timeval val(double seconds) {
    const struct timespec time = spec(seconds);
    return (struct timeval){time.tv_sec, time.tv_nsec / 1000 + (time.tv_nsec < 1000)};
}

static inline sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static inline void block_timer_signals(void) {
    sigset_t set = only(SIGALRM);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static inline bool take(int signal) {
    const sigset_t set = only(signal);
    return sigwaitinfo(&set, NULL) == signal;
}

/* The read end of a pipe that stays empty. */
static inline int empty_pipe(void) {
    int ends[2];
    return pipe(ends) == 0 ? ends[0] : -1;
}

static inline bool by_nanosleep(double seconds) {
    const struct timespec time = spec(seconds);
    return syscall(SYS_nanosleep, &time, NULL) == 0;
}

static inline bool by_sleep_until(double seconds) {
    const struct timespec time = spec(now(CLOCK_BOOTTIME) + seconds);
    return clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &time, NULL) == 0;
}

static inline bool by_futex(double seconds) {
    const struct timespec time = spec(seconds);
    int word = 0;
    return syscall(SYS_futex, &word, 0, 0, &time) < 0 && errno == ETIMEDOUT;
}

static inline bool by_semaphore(double seconds) {
    const struct timespec time = spec(now(CLOCK_REALTIME) + seconds);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    return sem_timedwait(&semaphore, &time) < 0 && errno == ETIMEDOUT;
}

static inline bool by_condition(double seconds) {
    const struct timespec time = spec(now(CLOCK_MONOTONIC) + seconds);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_t condition;
    pthread_cond_init(&condition, &attributes);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    return pthread_cond_timedwait(&condition, &mutex, &time) == ETIMEDOUT;
}

static inline bool by_poll(double seconds) {
    struct pollfd entry = {empty_pipe(), POLLIN, POLLIN};
    return poll(&entry, 1, (int)(seconds * 1000) + 1) == 0 && entry.revents == 0;
}

static inline bool by_ppoll(double seconds) {
    struct pollfd entry = {empty_pipe(), POLLIN, POLLIN};
    struct timespec time = spec(seconds);
    return syscall(SYS_ppoll, &entry, 1, &time, NULL, 0) == 0 && entry.revents == 0 &&
           seconds_of(time) == 0;
}

static inline bool by_select(double seconds) {
    const int fd = empty_pipe();
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    struct timeval time = val(seconds);
    return select(fd + 1, &set, NULL, NULL, &time) == 0 && !FD_ISSET(fd, &set);
}

static inline bool by_epoll(double seconds) {
    const int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, empty_pipe(), &event);
    return epoll_wait(epoll, &event, 1, (int)(seconds * 1000) + 1) == 0;
}

static inline bool by_sigtimedwait(double seconds) {
    const sigset_t set = only(SIGUSR2);
    const struct timespec time = spec(seconds);
    return sigtimedwait(&set, NULL, &time) < 0 && errno == EAGAIN;
}

static inline bool by_socket_timeout(double seconds) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    const struct timeval time = val(seconds);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
    char byte = 0;
    return read(ends[0], &byte, 1) < 0 && errno == EAGAIN;
}

static inline bool await_timerfd(clockid_t clock, int flags, double value) {
    const int fd = timerfd_create(clock, 0);
    const struct itimerspec timer = {.it_value = spec(value)};
    uint64_t ticks = 0;
    timerfd_settime(fd, flags, &timer, NULL);
    return read(fd, &ticks, sizeof ticks) == sizeof ticks && ticks == 1 && close(fd) == 0;
}

static inline bool by_timerfd(double seconds) {
    return await_timerfd(CLOCK_MONOTONIC, 0, seconds);
}

static inline bool by_timerfd_until(double seconds) {
    return await_timerfd(CLOCK_REALTIME, TFD_TIMER_ABSTIME, now(CLOCK_REALTIME) + seconds);
}

static inline bool by_child(double seconds) {
    const pid_t child = fork();
    if (child == 0) _exit(by_nanosleep(seconds) ? 0 : 1);
    int status = 1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static inline bool await_posix_timer(int flags, double value) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t id;
    timer_create(CLOCK_MONOTONIC, &event, &id);
    const struct itimerspec timer = {.it_value = spec(value)};
    timer_settime(id, flags, &timer, NULL);
    return take(SIGUSR1) && timer_delete(id) == 0;
}

static inline bool by_posix_timer(double seconds) {
    return await_posix_timer(0, seconds);
}

static inline bool by_posix_timer_until(double seconds) {
    return await_posix_timer(TIMER_ABSTIME, now(CLOCK_MONOTONIC) + seconds);
}

static inline bool by_alarm(double seconds) {
    const struct itimerval timer = {.it_value = val(seconds)};
    return setitimer(ITIMER_REAL, &timer, NULL) == 0 && take(SIGALRM);
}

struct way {
    const char* name;
    bool (*wait)(double seconds);
};

/* Only one thread of a process may use the last three at a time, since they take signals. */
static const struct way ways[] = {
    {"nanosleep", by_nanosleep},
    {"sleep-until", by_sleep_until},
    {"futex", by_futex},
    {"semaphore", by_semaphore},
    {"condition", by_condition},
    {"poll", by_poll},
    {"ppoll", by_ppoll},
    {"select", by_select},
    {"epoll", by_epoll},
    {"sigtimedwait", by_sigtimedwait},
    {"socket-timeout", by_socket_timeout},
    {"timerfd", by_timerfd},
    {"timerfd-until", by_timerfd_until},
    {"child", by_child},
    {"posix-timer", by_posix_timer},
    {"posix-timer-until", by_posix_timer_until},
    {"alarm", by_alarm},
};
enum { way_count = sizeof ways / sizeof ways[0], ways_with_signals = 3 };
