/* Reads the clock a million times, and prints the time for one read and how often it stopped. */
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { reads = 1000000 };

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long stops(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

int main(void) {
    sleep(60);
    const double start = seconds(CLOCK_MONOTONIC);
    const long before = stops();
    double last = start;
    for (int i = 0; i < reads; ++i) {
        const double now = seconds(CLOCK_MONOTONIC);
        if (now < last) return 1;
        last = now;
    }
    printf("%f us, %ld stops\n", (last - start) * 1e6 / reads, stops() - before);
    return 0;
}
