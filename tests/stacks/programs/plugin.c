// Built twice, into libraries of the same size that differ in this function's name.
#include <unistd.h>

__attribute__((noinline)) long NAME(void) {
    return write(STDOUT_FILENO, "MARK", 4);
}

long run(void) {
    return NAME();
}
