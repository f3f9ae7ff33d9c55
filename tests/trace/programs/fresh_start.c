/* Prints what a program inherits. */
#include "common.h"

int main(void) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    long unusual = 0;
    for (int signal = 1; signal < 32; ++signal) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        unusual += sigismember(&mask, signal) || action.sa_handler != SIG_DFL;
    }
    say("unusual signals", unusual);
    long open_descriptors = 0;
    for (int fd = 0; fd < 1024; ++fd) open_descriptors += fcntl(fd, F_GETFD) >= 0;
    say("descriptors", open_descriptors);
    say("setsid", setsid() == getpid() ? 0 : -1);
    return 0;
}
