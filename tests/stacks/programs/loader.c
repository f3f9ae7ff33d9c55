// Marks, then loads, runs and unloads each library in turn.
#include <dlfcn.h>
#include <unistd.h>

int main(int argc, char** argv) {
    if (write(STDOUT_FILENO, "MARK", 4) < 0) return 1;
    for (int i = 1; i < argc; ++i) {
        void* library = dlopen(argv[i], RTLD_NOW);
        if (!library) return 1;
        ((long (*)(void))dlsym(library, "run"))();
        dlclose(library);
    }
    return 0;
}
