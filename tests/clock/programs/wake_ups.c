/* usage: wake_ups SEED SECONDS
   Draws a plan in which threads of several processes wait in random ways, so that one wakes after
   each multiple of SECONDS. Prints each wake-up as it comes. Exits 2 if one came too late to be
   sure of its place. */
#include <stdatomic.h>
#include <sys/mman.h>

#include "ways_to_wait.h"

enum { processes = 3, threads = 3, turns = 18 };

static struct {
    int waiter;
    int way;
} plan[turns];
static double unit;
static double start;
static atomic_int* status;

static void* wait_in_turn(void* number) {
    for (int turn = 0; turn < turns; ++turn) {
        if (plan[turn].waiter != *(int*)number) continue;
        const struct way way = ways[plan[turn].way];
        const double due = start + (turn + 1) * unit;
        const double left = due - now(CLOCK_MONOTONIC);
        const bool timed_out = way.wait(left > 1e-3 ? left : 1e-3);
        dprintf(STDOUT_FILENO, "%d: waiter %d by %s\n", turn, plan[turn].waiter, way.name);
        const double lateness = now(CLOCK_MONOTONIC) - due;
        if (!timed_out || lateness < -1e-3) *status |= 1;
        if (lateness > 0.9 * unit) *status |= 2;
    }
    return NULL;
}

static void run_threads(int process) {
    pthread_t ids[threads];
    int numbers[threads];
    for (int i = 0; i < threads; ++i) {
        numbers[i] = process * threads + i;
        pthread_create(&ids[i], NULL, wait_in_turn, &numbers[i]);
    }
    for (int i = 0; i < threads; ++i) pthread_join(ids[i], NULL);
}

int main(int argc, char** argv) {
    if (argc != 3) return 1;
    srand48(strtol(argv[1], NULL, 10));
    unit = strtod(argv[2], NULL);
    for (int turn = 0; turn < turns; ++turn) {
        plan[turn].waiter = (int)(lrand48() % ((long)processes * threads));
        const bool takes_signals = plan[turn].waiter % threads == 0;
        plan[turn].way = (int)(lrand48() % (way_count - (takes_signals ? 0 : ways_with_signals)));
    }
    status = mmap(NULL, sizeof *status, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    block_timer_signals();
    start = now(CLOCK_MONOTONIC);
    for (int process = 0; process < processes; ++process) {
        if (fork() != 0) continue;
        run_threads(process);
        _exit(0);
    }
    while (wait(NULL) > 0) {
    }
    return *status;
}
