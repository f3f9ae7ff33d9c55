/* Writes to a file under a fast timer without SA_RESTART. The kernel never interrupts those. */
#include <sys/time.h>

#include "common.h"

int main(void) {
    const int fd = create("out.txt");
    handle(SIGALRM, 0);
    const struct itimerval often = {{0, 500}, {0, 500}};
    must(setitimer(ITIMER_REAL, &often, NULL));
    long failed = 0;
    for (int i = 0; i < 5000; ++i) failed += write(fd, "x", 1) != 1;
    must(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    say("failed", failed);
    return 0;
}
