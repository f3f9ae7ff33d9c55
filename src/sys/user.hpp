// Running as another user, which only root can.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace faultrun::sys {

struct User {
    std::string name;
    std::string home;
    uid_t uid = 0;
    gid_t gid = 0;
    std::vector<gid_t> groups;
};

/// Takes a name or a number. Gives nothing for an empty name, or if the caller is not root. Throws
/// if there is no such user.
std::optional<User> find_user(const std::string& name);

/// For a child that is about to exec. Returns false, with errno set, if it fails.
bool become(const User& user) noexcept;

/// Lets this process look into the user's processes, and keeps its rights. In a container, root
/// lacks CAP_SYS_PTRACE, and may look only into processes whose ids match its own.
void share_ids_with(const User& user);

/// Makes the user the owner of a folder and of all that is in it. Follows no link.
void give_tree(const std::filesystem::path& folder, const User& user);

}  // namespace faultrun::sys
