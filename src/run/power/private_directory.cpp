#include "run/power/private_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sys/fd.hpp"

namespace faultrun::run {

namespace {

void enter_user_namespace() {
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    if (::unshare(CLONE_NEWUSER) < 0) sys::throw_errno("unshare");
    const auto put = [](const std::string& file, const std::string& text) {
        sys::write_all(sys::open_file(file, O_WRONLY).get(), text, file);
    };
    put("/proc/self/setgroups", "deny");
    put("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
    put("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

void raise_loopback() {
    const sys::Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    if (::ioctl(socket.get(), SIOCSIFFLAGS, &request) < 0) sys::throw_errno("cannot raise lo");
}

}  // namespace

void enter_private_directory(const std::filesystem::path& own,
                             const std::filesystem::path& directory, bool own_network,
                             bool may_map_user) {
    const int namespaces = CLONE_NEWNS | (own_network ? CLONE_NEWNET : 0);
    if (::unshare(namespaces) < 0) {
        if (may_map_user) enter_user_namespace();
        if (::unshare(namespaces) < 0) sys::throw_errno("unshare");
    }
    // Otherwise the new mount would show outside too.
    if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) < 0 ||
        ::mount(own.c_str(), directory.c_str(), nullptr, MS_BIND, nullptr) < 0)
        sys::throw_errno("mount");
    if (own_network) raise_loopback();
}

}  // namespace faultrun::run
