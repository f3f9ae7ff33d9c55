/* Starts children that keep starting threads, forking, execing and exiting, and ends each at a
 * random moment, by a signal or from one of its own threads. It reaps every descendant.
 * usage: sudden_ends SEED ROUNDS */
#include <sys/prctl.h>

#include "common.h"

enum { SEED = 1, ROUNDS = 2, LONGEST_LIFE_US = 2500 };
enum Work { THREADS, FORKS, VFORKS, EXECS, KINDS_OF_WORK };
enum End { KILLED, TERMINATED, EXITS, REPLACED, KINDS_OF_END };

static void* leave(void* unused) {
    return unused;
}

static void replace_program(void) {
    execl("/proc/thread-self/exe", "sudden_ends", NULL);
    _exit(91);
}

static void* work(void* kind) {
    for (;;) {
        pthread_t thread;
        if ((long)kind == THREADS) {
            if (pthread_create(&thread, NULL, leave, NULL) == 0) pthread_detach(thread);
            continue;
        }
        /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
        if ((long)kind == VFORKS && vfork() == 0) _exit(0);
        if ((long)kind != VFORKS && fork() == 0) {
            if ((long)kind == EXECS) replace_program();
            _exit(0);
        }
        wait(NULL);
    }
}

struct Plan {
    enum End end;
    int life_us;
    int status;
};

/* An exit status of N is N << 8 as a wait status, and a signal's is its number. */
static void* end_from_inside(void* argument) {
    const struct Plan* plan = argument;
    usleep(plan->life_us);
    if (plan->end == REPLACED) replace_program();
    _exit(plan->status);
}

int main(int argc, char** argv) {
    if (argc != 3) return 0;
    srandom(atoi(argv[SEED]));
    must(prctl(PR_SET_CHILD_SUBREAPER, 1));
    for (int round = atoi(argv[ROUNDS]); round > 0; --round) {
        struct Plan plan = {random() % KINDS_OF_END, (int)(random() % LONGEST_LIFE_US),
                            (int)(random() % 2)};
        const long first = random() % KINDS_OF_WORK;
        const long second = random() % KINDS_OF_WORK;
        const pid_t child = (pid_t)must(fork());
        if (child == 0) {
            pthread_t thread;
            if (plan.end >= EXITS) pthread_create(&thread, NULL, end_from_inside, &plan);
            pthread_create(&thread, NULL, work, (void*)first);
            work((void*)second);
        }
        if (plan.end < EXITS) {
            usleep(plan.life_us);
            must(kill(child, plan.end == KILLED ? SIGKILL : SIGTERM));
        }
        while (wait(NULL) > 0) continue;
    }
    puts("no child is left");
    return 0;
}
