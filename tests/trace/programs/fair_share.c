/* Eight threads write without a pause until the main thread has got its own writes through. */
#include <stdatomic.h>

#include "common.h"

static atomic_int done;

static void* hog(void* fd) {
    while (!done) must(pwrite(*(int*)fd, "x", 1, 0));
    return NULL;
}

int main(void) {
    int fd = (int)must(open("out.txt", O_WRONLY | O_CREAT, 0666));
    pthread_t threads[8];
    for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, hog, &fd);
    for (int i = 0; i < 200; ++i) must(pwrite(fd, "y", 1, 0));
    done = 1;
    for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
    return 0;
}
