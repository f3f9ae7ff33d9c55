/* Stops and continues a child, and prints what a shell would see of it. */
#include <sys/epoll.h>

#include "common.h"

int main(void) {
    int ends[2];
    must(pipe(ends));
    const pid_t child = (pid_t)must(fork());
    if (child == 0) {
        struct epoll_event event;
        /* Alone too, a stop ends this call with EINTR. */
        const int result = epoll_wait(epoll_create1(0), &event, 1, -1);
        const int error = errno;
        char byte;
        must(read(ends[0], &byte, 1));
        _exit(result < 0 && error == EINTR ? 7 : 8);
    }
    int status;
    await_state(child, "S");
    must(kill(child, SIGSTOP));
    must(waitpid(child, &status, WUNTRACED));
    say("stopped by", WIFSTOPPED(status) ? WSTOPSIG(status) : 0);
    must(kill(child, SIGCONT));
    must(waitpid(child, &status, WCONTINUED));
    say("continued", WIFCONTINUED(status));
    must(write(ends[1], "x", 1));
    must(waitpid(child, &status, 0));
    say("exit", WEXITSTATUS(status));
    return 0;
}
