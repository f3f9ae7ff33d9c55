/* Starts threads and processes in every way, and has each write to out.txt once.
 * usage: family spawn|thread-exec|leader-exit|untraced|write */
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "common.h"

static char* again[] = {"family", "write", NULL};

static void* write_once(void* unused) {
    say("write", write(create("out.txt"), "x", 1));
    return unused;
}

static void* exec_again(void* unused) {
    must(execv("/proc/self/exe", again));
    return unused;
}

static void* outlive(void* leader) {
    pthread_join(*(pthread_t*)leader, NULL);
    return write_once(NULL);
}

static void spawn_all(void) {
    for (int i = 0; i < 20; ++i) {
        pid_t child;
        if (i % 2 == 1) {
            must(-posix_spawn(&child, "/proc/self/exe", NULL, NULL, again, environ));
        } else if (must(fork()) == 0) {
            write_once(NULL);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) continue;
}

int main(int argc, char** argv) {
    const char* how = argv[argc - 1];
    static pthread_t leader;
    leader = pthread_self();
    pthread_t thread;
    if (strcmp(how, "spawn") == 0) spawn_all();
    if (strcmp(how, "write") == 0) write_once(NULL);
    if (strcmp(how, "thread-exec") == 0) {
        pthread_create(&thread, NULL, exec_again, NULL);
        pause();
    }
    if (strcmp(how, "leader-exit") == 0) {
        pthread_create(&thread, NULL, outlive, &leader);
        syscall(SYS_exit, 0);
    }
    if (strcmp(how, "untraced") == 0) {
        if (must(syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0)) == 0) write_once(NULL);
        wait(NULL);
    }
    return 0;
}
