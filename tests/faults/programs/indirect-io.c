// Reaches files in ./mnt by other ways than read and write, and prints what each step gave.
//
//     indirect-io PART BEGIN END
//
// BEGIN and END are shell commands that begin and end the event. A full disk has two pages free.
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/fs.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L
#define LARGE (4L << 20)

static const char* begin;
static const char* end;
static char data[3 * PAGE];
static sigjmp_buf after_fault;
static siginfo_t fault;
static aio_context_t context;

static long must(long result) {
    if (result < 0) abort();
    return result;
}

static void run(const char* command) {
    if (system(command) != 0) abort();
}

static void say(const char* step, long result) {
    if (result < 0) {
        printf("%s %s;", step, strerrorname_np(errno));
    } else {
        printf("%s %ld;", step, result);
    }
}

static int create(const char* name, long size) {
    const int fd = (int)must(open(name, O_RDWR | O_CREAT, 0644));
    must(ftruncate(fd, size));
    return fd;
}

static char* map(int fd, long size, int flags) {
    char* start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (start == MAP_FAILED) abort();
    return start;
}

static void on_fault(int number, siginfo_t* info, void* state) {
    (void)state;
    fault = *info;
    siglongjmp(after_fault, number);
}

static void store(const char* step, volatile char* place) {
    if (sigsetjmp(after_fault, 1) == 0) {
        *place = 'y';
        printf("%s ok;", step);
        return;
    }
    const int code = fault.si_signo == SIGBUS ? BUS_ADRERR : SEGV_ACCERR;
    printf("%s %s%s;", step, sigabbrev_np(fault.si_signo),
           fault.si_code == code && fault.si_addr == place ? "" : " with wrong details");
}

// The child has the handler, but blocks its signal.
static void store_in_child(const char* step, volatile char* place) {
    int status = 0;
    if (must(fork()) == 0) {
        sigset_t bus;
        sigemptyset(&bus);
        sigaddset(&bus, SIGBUS);
        sigprocmask(SIG_BLOCK, &bus, NULL);
        *place = 'z';
        _exit(0);
    }
    wait(&status);
    printf("%s %s;", step, WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : "ok");
}

static void full_mappings(void) {
    const int zero = (int)must(open("/dev/zero", O_RDONLY));
    const int old_file = create("mnt/old", 8 * PAGE);
    const int gone_file = create("mnt/gone", 2 * PAGE);
    must(pwrite(old_file, data, PAGE, 0));
    char* old = map(old_file, 8 * PAGE, MAP_SHARED);
    char* gone = map(gone_file, 2 * PAGE, MAP_SHARED);
    madvise(gone, 2 * PAGE, MADV_RANDOM);
    gone[0] = 1;
    close(gone_file);
    unlink("mnt/gone");
    run(begin);
    const int new_file = create("mnt/new", 4 * PAGE);
    char* fresh = map(new_file, 4 * PAGE, MAP_SHARED);
    store("data", old);
    store("first", old + PAGE);
    say("second", read(zero, fresh, PAGE));
    store("old", old + 2 * PAGE + 5);
    store("new", fresh + PAGE);
    store("deleted data", gone);
    store("deleted hole", gone + PAGE);
    store_in_child("child data", fresh);
    store_in_child("child hole", fresh + PAGE);
    say("buffer", read(zero, fresh + PAGE, 1));
    say("write", pwrite(new_file, data, 1, PAGE));
    must(mprotect(fresh, 4 * PAGE, PROT_READ));
    store("read-only", fresh);
    must(mprotect(fresh, 4 * PAGE, PROT_READ | PROT_WRITE));
    store("writable", fresh + PAGE);
    must(ftruncate(new_file, 64 * PAGE));
    fresh = mremap(fresh, 4 * PAGE, 64 * PAGE, MREMAP_MAYMOVE);
    store("grown", fresh + 63 * PAGE);
    must(fallocate(old_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PAGE));
    store("freed", fresh + 63 * PAGE);
    store("punched", old);
    must(mprotect(old + 7 * PAGE, PAGE, PROT_NONE));
    run(end);
    store("after", old + 2 * PAGE);
    store("own guard", old + 7 * PAGE);
    say("buffer", read(zero, fresh + PAGE, 1));
}

static void lost_mappings(void) {
    const int outside = create("outside", 0);
    const int fd = create("mnt/a", LARGE);
    char* shared = map(fd, LARGE, MAP_SHARED);
    char* own = map(fd, LARGE, MAP_PRIVATE);
    shared[0] = 'x';
    own[1] = 'x';
    must(msync(shared, LARGE, MS_SYNC));
    run(begin);
    store("cached", shared);
    store_in_child("child cached", shared);
    printf("sees %c;", shared[0]);
    store("uncached", shared + LARGE - 1);
    store_in_child("child uncached", shared + LARGE - 1);
    store("copied", own);
    store("private", own + LARGE - 1);
    store("new", map(fd, LARGE, MAP_SHARED) + LARGE - 1);
    say("buffer", write(outside, shared + LARGE - 1, 1));
    say("msync", msync(shared, PAGE, MS_SYNC));
    say("async", msync(shared, PAGE, MS_ASYNC));
    say("private", msync(own, PAGE, MS_SYNC));
    run(end);
    store("after", shared + LARGE - 1);
    say("msync", msync(shared, PAGE, MS_SYNC));
    must(read((int)must(open("mnt/a", O_RDONLY)), data, 1));
    printf("file has %c;", data[0]);
}

static void* await_completion(void* event) {
    must(syscall(SYS_io_getevents, context, 1, 1, event, NULL));
    return NULL;
}

enum Reaper { caller, other_thread, ring };

static void submit(const char* step, struct iocb request, enum Reaper reaper) {
    const struct iocb before = request;
    struct iocb* list[] = {&request};
    struct io_event event = {0};
    pthread_t thread = 0;
    if (reaper == other_thread) pthread_create(&thread, NULL, await_completion, &event);
    must(syscall(SYS_io_submit, context, 1, list));
    if (reaper == ring) {
        // The ring begins with its id, size, head and tail, in a header as large as an event.
        volatile unsigned* header = (unsigned*)context;
        while (header[2] == header[3]) sched_yield();
        event = ((struct io_event*)context)[1 + header[2]];
        header[2] = (header[2] + 1) % header[1];
    } else if (reaper == caller) {
        await_completion(&event);
    } else {
        pthread_join(thread, NULL);
    }
    if (memcmp(&before, &request, sizeof request) != 0) abort();
    errno = (int)-event.res;
    say(step, event.res);
}

static struct iocb request(uint16_t opcode, int fd, const void* buffer, long count, long offset) {
    return (struct iocb){.aio_lio_opcode = opcode,
                         .aio_fildes = fd,
                         .aio_buf = (uintptr_t)buffer,
                         .aio_nbytes = count,
                         .aio_offset = offset};
}

static void aio(void) {
    const int fd = create("mnt/a", PAGE);
    const int outside = create("outside", 0);
    const struct iovec parts[] = {{data, 100}, {data, 2 * PAGE}};
    must(syscall(SYS_io_setup, 8, &context));
    run(begin);
    submit("read", request(IOCB_CMD_PREAD, fd, data, 10, 0), caller);
    submit("write", request(IOCB_CMD_PWRITE, fd, data, PAGE, 0), caller);
    submit("vector", request(IOCB_CMD_PWRITEV, fd, parts, 2, PAGE), caller);
    submit("thread", request(IOCB_CMD_PWRITE, fd, data, 1, 4 * PAGE), other_thread);
    submit("ring", request(IOCB_CMD_PWRITE, fd, data, 1, 4 * PAGE), ring);
    submit("empty", request(IOCB_CMD_PWRITE, fd, data, 0, 4 * PAGE), caller);
    submit("sync", request(IOCB_CMD_FSYNC, fd, NULL, 0, 0), caller);
    submit("outside", request(IOCB_CMD_PWRITE, outside, data, 1, 0), caller);
    run(end);
    submit("after", request(IOCB_CMD_PWRITE, fd, data, 1, 4 * PAGE), caller);
}

static void clones(void) {
    const int a = create("mnt/a", PAGE);
    const int b = create("mnt/b", 0);
    const int outside = create("outside", PAGE);
    run(begin);
    say("inside", ioctl(b, FICLONE, a));
    say("in", ioctl(b, FICLONE, outside));
    say("out", ioctl(outside, FICLONE, a));
    say("range", ioctl(outside, FICLONERANGE, &(struct file_clone_range){.src_fd = a}));
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    begin = argv[2];
    end = argv[3];
    setvbuf(stdout, NULL, _IONBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    if (strcmp(argv[1], "full-mappings") == 0) full_mappings();
    if (strcmp(argv[1], "lost-mappings") == 0) lost_mappings();
    if (strcmp(argv[1], "aio") == 0) aio();
    if (strcmp(argv[1], "clones") == 0) clones();
    return 0;
}
