/* Small programs, each with one bug or none, for explore to look at. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { page = 4096 };

static int put_page(int fd) {
    static char text[page];
    memset(text, 'x', page - 1);
    text[page - 1] = '\n';
    return write(fd, text, page) == page;
}

static int create(const char* path) {
    const int fd = open(path, O_WRONLY | O_CREAT, 0666);
    if (fd < 0) exit(1);
    return fd;
}

static void put_checked(int fd, int pages) {
    while (pages-- > 0) {
        if (!put_page(fd)) exit(1);
    }
}

static void put_footer(int fd) {
    put_page(fd);
}

static int careful(void) {
    put_checked(create("out.txt"), 3000);
    return 0;
}

static int careless(void) {
    const int fd = create("out.txt");
    put_checked(fd, 5);
    put_footer(fd);
    return 0;
}

static int twice_careless(void) {
    static const char text[3 * page] = "text";
    const int fd = create("out.bin");
    if (write(fd, text, page) < 0) fputs("first\n", stderr);
    if (write(fd, text, sizeof text) < 0) return 1;
    return 0;
}

/* After a short write it sends the start of its buffer again. */
static int resender(void) {
    static char text[4 * page];
    for (size_t i = 0; i < sizeof text; ++i) text[i] = i % 64 == 63 ? '\n' : (char)('a' + i / 1000);
    for (ssize_t left = sizeof text, sent = 0; left > 0; left -= sent) {
        if ((sent = write(STDOUT_FILENO, text, (size_t)left)) < 0) return 1;
    }
    return 0;
}

static int lister(void) {
    DIR* folder = opendir("data");
    if (folder == NULL) return 1;
    while (readdir(folder) != NULL) puts("an entry");
    return fflush(stdout) != 0;
}

/* Gives its child half a second, and does not ask whether that was enough. */
static int racer(void) {
    const int fd = create("out.txt");
    const pid_t child = fork();
    if (child < 0) return 1;
    if (child == 0) _exit(!put_page(fd));
    int status = 0;
    for (int i = 0; i < 50 && waitpid(child, &status, WNOHANG) == 0; ++i)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    if (status != 0) return 1;
    if (waitpid(child, NULL, WNOHANG) == 0) kill(child, SIGKILL);
    return 0;
}

static int temporary(void) {
    char name[] = "out.XXXXXX";
    const int fd = mkstemp(name);
    if (fd < 0) return 1;
    put_footer(fd);
    return rename(name, "out.txt") != 0;
}

/* Its bug is in the way that it handles the first error. */
static int fallback(void) {
    if (put_page(create("out.txt"))) return 0;
    fputs("using the spare\n", stderr);
    put_footer(create("spare/out.txt"));
    return 0;
}

static int patient(void) {
    const int fd = create("out.txt");
    if (put_page(fd)) return 0;
    nanosleep(&(struct timespec){.tv_sec = 3}, NULL);
    return 1;
}

static int segfault(void) {
    if (!put_page(create("out.txt"))) raise(SIGSEGV);
    return 0;
}

static void do_nothing(int signal) {
    (void)signal;
}

/* Takes EINTR for a reason to skip a line. */
static int interruptible(int flags) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = flags}, NULL);
    for (int i = 0; i < 3; ++i) {
        if (write(STDOUT_FILENO, "line\n", 5) < 0 && errno != EINTR) return 1;
    }
    return 0;
}

/* Keeps the write end open, so it never learns of its child's death. */
static int parent(void) {
    int ends[2];
    char byte = 0;
    if (pipe(ends) < 0) return 1;
    if (fork() == 0) _exit(write(ends[1], "x", 1) != 1);
    return read(ends[0], &byte, 1) != 1 || wait(NULL) < 0;
}

static int self_pipe(void) {
    int ends[2];
    char byte = 0;
    signal(SIGPIPE, SIG_IGN);
    if (pipe(ends) < 0 || write(ends[1], "x", 1) != 1 || read(ends[0], &byte, 1) != 1) abort();
    return 0;
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "careful") == 0) return careful();
    if (strcmp(mode, "careless") == 0) return careless();
    if (strcmp(mode, "twice-careless") == 0) return twice_careless();
    if (strcmp(mode, "resender") == 0) return resender();
    if (strcmp(mode, "lister") == 0) return lister();
    if (strcmp(mode, "racer") == 0) return racer();
    if (strcmp(mode, "temporary") == 0) return temporary();
    if (strcmp(mode, "fallback") == 0) return fallback();
    if (strcmp(mode, "patient") == 0) return patient();
    if (strcmp(mode, "segfault") == 0) return segfault();
    if (strcmp(mode, "interruptible") == 0) return interruptible(0);
    if (strcmp(mode, "restarting") == 0) return interruptible(SA_RESTART);
    if (strcmp(mode, "parent") == 0) return parent();
    if (strcmp(mode, "self-pipe") == 0) return self_pipe();
    return 2;
}
