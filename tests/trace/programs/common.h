/* Shared by the small programs that the tracer's tests run. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline long must(long result) {
    if (result >= 0) return result;
    perror("a call failed");
    _exit(90);
}

static inline void say(const char* what, long result) {
    if (result < 0) {
        dprintf(STDOUT_FILENO, "%s: %s\n", what, strerrorname_np(errno));
    } else {
        dprintf(STDOUT_FILENO, "%s: %ld\n", what, result);
    }
}

static inline int create(const char* path) {
    return (int)must(open(path, O_WRONLY | O_CREAT | O_APPEND, 0666));
}

/* Returns once /proc shows the thread in one of these states. */
static inline void await_state(pid_t tid, const char* states) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", tid);
    for (;; usleep(500)) {
        char text[256] = "";
        const int fd = (int)must(open(path, O_RDONLY));
        must(pread(fd, text, sizeof text - 1, 0));
        close(fd);
        const char* end = strrchr(text, ')');
        if (end != NULL && strchr(states, end[2]) != NULL) return;
    }
}

static inline void do_nothing(int signal) {
    (void)signal;
}

static inline void handle(int signal, int flags) {
    const struct sigaction action = {.sa_handler = do_nothing, .sa_flags = flags};
    must(sigaction(signal, &action, NULL));
}
