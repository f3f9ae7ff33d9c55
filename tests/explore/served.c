/* usage: served serve|ask PORT. A server that echoes one byte to each client, and such a client. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Its bug is that a client's reset ends it. */
static int serve(int listener, const struct sockaddr* address, socklen_t size) {
    const int yes = 1;
    if (write(open("started.txt", O_WRONLY | O_CREAT, 0666), "x", 1) != 1) return 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(listener, address, size) < 0 || listen(listener, 8) < 0) return 1;
    for (;;) {
        char byte = 0;
        const int client = accept(listener, NULL, NULL);
        if (client < 0) return 1;
        const ssize_t got = read(client, &byte, 1);
        if (got > 0 && send(client, &byte, 1, MSG_NOSIGNAL) < 0) abort();
        close(client);
    }
}

static int ask(int server, const struct sockaddr* address, socklen_t size) {
    char byte = 'x';
    return connect(server, address, size) < 0 || send(server, &byte, 1, MSG_NOSIGNAL) != 1 ||
           read(server, &byte, 1) != 1;
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)strtol(argv[2], NULL, 10)),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    return (strcmp(argv[1], "serve") == 0 ? serve : ask)(fd, (const struct sockaddr*)&address,
                                                         sizeof address);
}
