/* Waits ten minutes, while a thread ticks each second. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static atomic_int ticks;

static void* tick(void* unused) {
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (;; ++ticks) {
        ++next.tv_sec;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return unused;
}

int main(void) {
    pthread_t ticker;
    pthread_create(&ticker, NULL, tick, NULL);
    sleep(600);
    printf("%d ticks\n", ticks);
    return 0;
}
