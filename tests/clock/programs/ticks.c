/* usage: ticks COUNT
   Lets each kind of repeating timer tick that often, and fails if a tick is lost or comes twice. */
#include "ways_to_wait.h"

static const double period = 100;

static bool counts_unread(long count) {
    const int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    const struct itimerspec timer = {spec(period), spec(period)};
    long ticks = 0;
    return timerfd_settime(fd, 0, &timer, NULL) == 0 &&
           by_nanosleep(((double)count + 0.5) * period) && read(fd, &ticks, sizeof ticks) > 0 &&
           ticks == count && close(fd) == 0;
}

static bool signals_in_time(int signal, long count) {
    const double start = now(CLOCK_MONOTONIC);
    for (long tick = 0; tick < count; ++tick) take(signal);
    return (long)((now(CLOCK_MONOTONIC) - start + period / 2) / period) == count;
}

static bool signals_by_posix_timer(long count) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    const struct itimerspec timer = {spec(period), spec(period)};
    timer_t id = NULL;
    return timer_create(CLOCK_MONOTONIC, &event, &id) == 0 &&
           timer_settime(id, 0, &timer, NULL) == 0 && signals_in_time(SIGUSR1, count) &&
           timer_delete(id) == 0;
}

static bool signals_by_alarm(long count) {
    const struct itimerval timer = {val(period), val(period)};
    return setitimer(ITIMER_REAL, &timer, NULL) == 0 && signals_in_time(SIGALRM, count);
}

int main(int argc, char** argv) {
    if (argc != 2) return 1;
    const long count = strtol(argv[1], NULL, 10);
    block_timer_signals();
    if (!counts_unread(count)) return 2;
    if (!signals_by_posix_timer(count)) return 3;
    return signals_by_alarm(count) ? 0 : 4;
}
