/* Waits in one way or another. Those that only seem stuck end by themselves, after more time than
 * it takes to prove a deadlock. */
#include <poll.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct itimerspec second = {.it_value = {1, 0}};

static void* take_lock(void* unused) {
    pthread_mutex_lock(&lock);
    return unused;
}

static void set_timer(const char* how, int socket) {
    handle(SIGALRM, 0);
    timer_t timer;
    if (strcmp(how, "alarm") == 0) alarm(1);
    if (strcmp(how, "posix-timer") == 0) {
        must(timer_create(CLOCK_MONOTONIC, NULL, &timer));
        must(timer_settime(timer, 0, &second, NULL));
    }
    if (strcmp(how, "socket-timeout") == 0) {
        must(setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1, 0},
                        sizeof(struct timeval)));
    }
    if (strcmp(how, "timerfd") == 0) {
        must(dup2(timerfd_create(CLOCK_MONOTONIC, 0), socket));
        must(timerfd_settime(socket, 0, &second, NULL));
    }
}

int main(int argc, char** argv) {
    const char* how = argv[argc - 1];
    char bytes[8];
    int ends[2];
    if (strcmp(how, "mutex") == 0) {
        pthread_t thread;
        pthread_mutex_lock(&lock);
        pthread_create(&thread, NULL, take_lock, NULL);
        return pthread_join(thread, NULL);
    }
    if (strcmp(how, "pipe") == 0) {
        must(pipe(ends));
        return must(fork()) == 0 ? (int)read(ends[0], bytes, 1) : wait(NULL);
    }
    while (strcmp(how, "polling") == 0) poll(NULL, 0, 10);
    while (strcmp(how, "spinning") == 0) continue;
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    set_timer(how, ends[0]);
    say("woke", read(ends[0], bytes, sizeof bytes) != 0);
    return 0;
}
