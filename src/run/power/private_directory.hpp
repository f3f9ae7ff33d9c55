// Lets several processes each have a run directory of their own, all at the same path.
#pragma once

#include <filesystem>

namespace faultrun::run {

/// Puts the calling process where `directory` leads to the empty folder `own`. With `own_network`
/// it also gets a loopback interface on which every port is free. Throws if the kernel does not
/// allow that. `may_map_user` lets it use a user namespace, in which no other user exists.
void enter_private_directory(const std::filesystem::path& own,
                             const std::filesystem::path& directory, bool own_network,
                             bool may_map_user);

}  // namespace faultrun::run
