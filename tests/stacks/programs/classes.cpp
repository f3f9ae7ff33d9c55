// Writes through libstdc++, from a template called by a lambda in a thread.
#include <iostream>
#include <thread>

namespace store {

template <typename T>
struct Journal {
    __attribute__((noinline)) void append(T value) {
        std::cout << "MARK" << __LINE__ << ' ' << value << std::endl;
    }
};

}  // namespace store

int main(int argc, char**) {
    std::thread([argc] { store::Journal<int>().append(argc); }).join();
}
