#include "disk.hpp"

#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <optional>
#include <thread>

#include "sys/fd.hpp"

namespace faultrun::testing {
namespace {

using Hook = std::function<int(const DiskCall&)>;

// Plain atomics, because detached threads can still make calls while statics are destroyed.
std::atomic<Hook*> current_hook = nullptr;
std::atomic<int> callers = 0;

/// Nothing if there is no hook. Sets errno to the answer.
std::optional<int> ask(std::string_view name, const std::string& path) {
    ++callers;
    const Hook* hook = current_hook;
    const auto answer = hook != nullptr ? std::optional((*hook)({name, path})) : std::nullopt;
    --callers;
    if (answer > 0) errno = *answer;
    return answer;
}

std::optional<int> ask(std::string_view name, int fd) {
    if (current_hook == nullptr) return std::nullopt;
    return ask(name, sys::read_link("/proc/self/fd/" + std::to_string(fd)).value_or(""));
}

}  // namespace

DiskHook::DiskHook(Hook hook) {
    current_hook = new Hook(std::move(hook));
}

DiskHook::~DiskHook() {
    const Hook* hook = current_hook.exchange(nullptr);
    while (callers > 0) std::this_thread::yield();
    delete hook;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" {

int __real_open(const char* path, int flags, mode_t mode);
ssize_t __real_pwrite(int fd, const void* bytes, size_t size, off_t offset);
int __real_fdatasync(int fd);
int __real_close(int fd);
int __real_unlink(const char* path);

int __wrap_open(const char* path, int flags, mode_t mode) {
    if (current_hook != nullptr && ask("open", path) > 0) return -1;
    return __real_open(path, flags, mode);
}

ssize_t __wrap_pwrite(int fd, const void* bytes, size_t size, off_t offset) {
    const auto answer = ask("pwrite", fd);
    return answer > 0 ? -1
                      : __real_pwrite(fd, bytes, answer == half ? (size + 1) / 2 : size, offset);
}

int __wrap_fdatasync(int fd) {
    const auto answer = ask("fdatasync", fd);
    if (!answer) return __real_fdatasync(fd);
    return *answer > 0 ? -1 : 0;
}

int __wrap_close(int fd) {
    const auto answer = ask("close", fd);
    const int result = __real_close(fd);
    return answer > 0 ? -1 : result;
}

int __wrap_unlink(const char* path) {
    return ask("unlink", path) > 0 ? -1 : __real_unlink(path);
}
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace faultrun::testing
