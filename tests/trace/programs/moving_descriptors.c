/* Writes to watched.txt through descriptors that came in every way, then reuses their numbers. */
#include <sys/socket.h>

#include "common.h"

static int passed_over_socket(int fd) {
    int pair[2];
    must(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr* header = (struct cmsghdr*)control;
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    must(sendmsg(pair[0], &message, 0));
    must(recvmsg(pair[1], &message, 0));
    memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

int main(int argc, char** argv) {
    if (argc > 1) {
        say("exec", write(40, "x", 1));
        say("after O_CLOEXEC", write(fcntl(create("other.txt"), F_DUPFD, 41), "x", 1));
        return 0;
    }
    const int fd = create("watched.txt");
    say("dup", write(dup(fd), "x", 1));
    say("fcntl", write(fcntl(fd, F_DUPFD, 30), "x", 1));
    say("SCM_RIGHTS", write(passed_over_socket(fd), "x", 1));
    must(close_range(30, 30, 0));
    say("after close_range", write(fcntl(create("other.txt"), F_DUPFD, 30), "x", 1));
    must(dup2(fd, 40));
    must(dup3(fd, 41, O_CLOEXEC));
    must(dup2(30, fd));
    say("after dup2", write(fd, "x", 1));
    return execl("/proc/self/exe", argv[0], "again", NULL);
}
