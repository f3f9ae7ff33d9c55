#include "sys/user.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <stdexcept>

#include "sys/fd.hpp"

namespace faultrun::sys {

std::optional<User> find_user(const std::string& name) {
    if (name.empty() || ::geteuid() != 0) return std::nullopt;
    uid_t number = 0;
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data(), end, number);
    const bool is_number = parsed.ptr == end && parsed.ec == std::errc{};
    const passwd* entry = is_number ? ::getpwuid(number) : ::getpwnam(name.c_str());
    if (entry == nullptr && is_number) return User{name, "/", number, number};
    if (entry == nullptr) throw std::runtime_error("there is no user '" + name + "'");

    User user{entry->pw_name, entry->pw_dir, entry->pw_uid, entry->pw_gid};
    int count = 0;
    while (::getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count) < 0)
        user.groups.resize(count);
    return user;
}

bool become(const User& user) noexcept {
    return ::setgroups(user.groups.size(), user.groups.data()) == 0 &&
           ::setresgid(user.gid, user.gid, user.gid) == 0 &&
           ::setresuid(user.uid, user.uid, user.uid) == 0;
}

void share_ids_with(const User& user) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
    int signal = 0;
    ::prctl(PR_GET_PDEATHSIG, &signal);
    // System calls compare the real ids, and /proc compares those for file access.
    if (::syscall(SYS_capget, &header, capabilities.data()) < 0 ||
        ::setresgid(user.gid, 0, 0) < 0 || ::setresuid(user.uid, 0, 0) < 0)
        throw_errno("cannot act as the user '" + user.name + "'");
    ::setfsgid(user.gid);
    ::setfsuid(user.uid);
    // That change has dropped these two.
    ::syscall(SYS_capset, &header, capabilities.data());
    ::prctl(PR_SET_PDEATHSIG, signal);
}

void give_tree(const std::filesystem::path& folder, const User& user) {
    const auto give = [&](const std::filesystem::path& path) {
        if (::lchown(path.c_str(), user.uid, user.gid) < 0 && errno != ENOENT)
            throw_errno("cannot give " + path.native() + " to the user '" + user.name + "'");
    };
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) give(entry);
    give(folder);
}

}  // namespace faultrun::sys
