/* usage: waits SECONDS
   Waits that long in every way, and fails unless every clock shows it. */
#include <sys/sysinfo.h>
#include <sys/times.h>

#include "ways_to_wait.h"

/* How late a wake-up may be on a busy machine, and how coarse a clock. */
static const double slack = 5;
static const double coarse = 1.05;

static void expect(bool holds, const char* what, double value) {
    if (holds) return;
    printf("wrong: %s: %f\n", what, value);
    exit(1);
}

static double uptime_in_proc(void) {
    char text[64] = "";
    FILE* file = fopen("/proc/uptime", "r");
    expect(file != NULL && fgets(text, sizeof text, file) != NULL, "/proc/uptime", 0);
    fclose(file);
    return strtod(text, NULL);
}

static const clockid_t clocks[] = {CLOCK_REALTIME,        CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,
                                   CLOCK_REALTIME_COARSE, CLOCK_BOOTTIME,  CLOCK_TAI,
                                   CLOCK_MONOTONIC_COARSE};
enum { clock_count = sizeof clocks / sizeof clocks[0], reading_count = 2 * clock_count + 6 };

static void read_clocks(double* readings) {
    for (int i = 0; i < clock_count; ++i) {
        struct timespec time = {0};
        syscall(SYS_clock_gettime, clocks[i], &time);
        *readings++ = seconds_of(time);
        *readings++ = now(clocks[i]);
    }
    struct timeval date;
    gettimeofday(&date, NULL);
    *readings++ = (double)date.tv_sec + (double)date.tv_usec / 1e6;
    syscall(SYS_gettimeofday, &date, NULL);
    *readings++ = (double)date.tv_sec + (double)date.tv_usec / 1e6;
    *readings++ = (double)time(NULL);
    struct tms used;
    *readings++ = (double)times(&used) / (double)sysconf(_SC_CLK_TCK);
    struct sysinfo info;
    sysinfo(&info);
    *readings++ = (double)info.uptime;
    *readings = uptime_in_proc();
}

static void ignore(int signal) {
    (void)signal;
}

static bool is_near(double value, double wanted) {
    return value > wanted - slack && value < wanted + slack;
}

/* An alarm that is asked for, and a sleep that it cuts short, tell the time that is left. */
static bool by_interrupted_sleep(double seconds) {
    const struct sigaction action = {.sa_handler = ignore};
    sigaction(SIGALRM, &action, NULL);
    struct itimerval timer = {.it_value = val(seconds)};
    setitimer(ITIMER_REAL, &timer, NULL);
    by_nanosleep(seconds / 2);
    getitimer(ITIMER_REAL, &timer);
    const sigset_t set = only(SIGALRM);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    struct timespec time = spec(2 * seconds);
    const bool was_cut = nanosleep(&time, &time) < 0 && errno == EINTR;
    block_timer_signals();
    return was_cut && is_near((double)timer.it_value.tv_sec, seconds / 2) &&
           is_near(seconds_of(time), 1.5 * seconds);
}

/* The ticks of a timerfd add up while nobody reads it, under whatever number it has. */
static bool by_unread_ticks(double seconds) {
    const int first = timerfd_create(CLOCK_MONOTONIC, 0);
    const struct itimerspec timer = {spec(seconds / 4), spec(seconds / 4)};
    timerfd_settime(first, 0, &timer, NULL);
    const int fd = dup(first);
    close(first);
    by_nanosleep(seconds * 7 / 8);
    uint64_t unread = 0;
    uint64_t next = 0;
    return read(fd, &unread, 8) == 8 && unread == 3 && read(fd, &next, 8) == 8 && next == 1 &&
           close(fd) == 0;
}

static bool by_repeating_alarm(double seconds) {
    struct itimerval timer = {val(seconds / 10), val(seconds / 10)};
    setitimer(ITIMER_REAL, &timer, NULL);
    for (int tick = 0; tick < 10; ++tick) take(SIGALRM);
    timer = (struct itimerval){0};
    return setitimer(ITIMER_REAL, &timer, NULL) == 0;
}

static void try_way(struct way way, double seconds) {
    double before[reading_count];
    double after[reading_count];
    const double start = now(CLOCK_MONOTONIC);
    read_clocks(before);
    expect(way.wait(seconds), way.name, errno);
    read_clocks(after);
    const double took = now(CLOCK_MONOTONIC) - start;
    expect(took >= seconds && took < seconds + slack, way.name, took);
    for (int i = 0; i < reading_count; ++i) {
        const double shown = after[i] - before[i];
        expect(shown > seconds - coarse && shown < took + coarse, "the clock at this index", i);
    }
    printf("%s\n", way.name);
    fflush(stdout);
}

int main(int argc, char** argv) {
    const double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    block_timer_signals();
    for (int i = 0; i < way_count; ++i) try_way(ways[i], seconds);
    try_way((struct way){"interrupted-sleep", by_interrupted_sleep}, seconds);
    try_way((struct way){"unread-ticks", by_unread_ticks}, seconds);
    try_way((struct way){"repeating-alarm", by_repeating_alarm}, seconds);
    expect(now(CLOCK_PROCESS_CPUTIME_ID) < slack, "CPU time", now(CLOCK_PROCESS_CPUTIME_ID));
    expect(now(CLOCK_THREAD_CPUTIME_ID) < slack, "CPU time", now(CLOCK_THREAD_CPUTIME_ID));
    printf("all is well\n");
    return 0;
}
