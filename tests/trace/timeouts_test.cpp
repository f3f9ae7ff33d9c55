#include "trace/core/timeouts.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "support/catch.hpp"

using namespace faultrun;
using namespace std::chrono_literals;

namespace {

std::optional<Duration> wait_limit(std::string_view name, const trace::Args& args) {
    const trace::Call call{
        .caller = {.tid = ::getpid()}, .syscall = sys::find_syscall(name), .args = args};
    return trace::find_wait_call(*call.syscall)->limit_of(call);
}

}  // namespace

TEST_CASE("a wait's limit is read in each of its forms") {
    const timespec time{2, 500};
    CHECK(wait_limit("ppoll", {0, 0, reinterpret_cast<std::uint64_t>(&time)}) == 2s + 500ns);
    CHECK_FALSE(wait_limit("ppoll", {}));
    CHECK(wait_limit("epoll_pwait", {0, 0, 0, 30}) == 30ms);
    CHECK_FALSE(wait_limit("epoll_pwait", {0, 0, 0, UINT32_MAX}));
    CHECK(wait_limit("wait4", {0, 0, WNOHANG}) == 0s);
    CHECK_FALSE(wait_limit("wait4", {}));
    CHECK(trace::find_wait_call(*sys::find_syscall("read")) == nullptr);
}
