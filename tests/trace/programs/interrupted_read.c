/* Reads one byte from descriptor 50, and is signalled three times while it waits.
 * usage: interrupted_read restart|eintr|ignored|stopped */
#include "common.h"

static int taken[2];

static void acknowledge(int signal) {
    (void)signal;
    must(write(taken[1], "x", 1));
}

int main(int argc, char** argv) {
    const char* how = argv[argc - 1];
    const int handled = strcmp(how, "restart") == 0 || strcmp(how, "eintr") == 0;
    const struct sigaction action = {.sa_handler = handled ? acknowledge : SIG_IGN,
                                     .sa_flags = strcmp(how, "restart") == 0 ? SA_RESTART : 0};
    must(sigaction(SIGUSR1, &action, NULL));
    int ends[2];
    must(pipe(ends));
    must(pipe(taken));
    must(dup2(ends[0], 50));
    char byte;
    if (must(fork()) == 0) {
        for (int i = 0; i < 3; ++i) {
            await_state(getppid(), "S");
            must(kill(getppid(), strcmp(how, "stopped") == 0 ? SIGSTOP : SIGUSR1));
            if (handled) must(read(taken[0], &byte, 1));
            if (strcmp(how, "stopped") != 0) continue;
            await_state(getppid(), "Tt");
            must(kill(getppid(), SIGCONT));
        }
        await_state(getppid(), "S");
        _exit(write(ends[1], "x", 1) != 1);
    }
    long calls = 1;
    while (read(50, &byte, 1) < 0 && errno == EINTR) ++calls;
    say("calls", calls);
    return wait(NULL) < 0;
}
