// An array that a process shares with the children that it forks afterwards.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <memory>

#include "sys/fd.hpp"

namespace faultrun::sys {

/// `T` is an atomic, or a struct of them.
template <class T>
class SharedMemory {
public:
    explicit SharedMemory(std::size_t count = 1)
        : bytes_(std::max<std::size_t>(count, 1) * sizeof(T)) {
        void* start =
            ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) throw_errno("cannot map shared memory");
        items_ = static_cast<T*>(start);
        std::uninitialized_value_construct_n(items_, count);
    }
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory() { ::munmap(items_, bytes_); }

    T& operator[](std::size_t index) const { return items_[index]; }
    T* operator->() const { return items_; }

private:
    std::size_t bytes_;
    T* items_ = nullptr;
};

}  // namespace faultrun::sys
