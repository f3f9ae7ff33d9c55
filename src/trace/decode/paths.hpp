// Resolves a path as the kernel would for a tracee.
#pragma once

#include <fcntl.h>

#include <string>
#include <string_view>
#include <vector>

#include "trace/decode/call.hpp"

namespace faultrun::trace {

struct ResolvedPath {
    /// Absolute, with no links. It need not exist, and ends in `..` only after what is no folder.
    std::string path;
    std::vector<std::string> via;  ///< See Target::via.
    /// What the tracer must look up to find the same file. It may be longer than PATH_MAX.
    std::string for_tracer;
    /// The path ended in a link in /proc to a file that `path` no longer leads to.
    bool unlinked = false;
};

struct Lookup {
    int dir = AT_FDCWD;  ///< The descriptor that a relative path starts from.
    bool follow_last = true;
    bool dir_is_root = false;  ///< As with RESOLVE_IN_ROOT.
    bool own_mounts = false;   ///< The caller may see other mounts than the tracer.
};

ResolvedPath resolve_path(const Caller& caller, std::string_view path, const Lookup& lookup = {});

struct LinkText {
    std::string text;  ///< Without the mark of a deleted file. Empty if there is no such link.
    bool unlinked = false;
};
/// Reads a link in /proc to an open file or a folder.
LinkText name_behind(const std::string& link);

/// The same for a folder, with no slash at the end, so that the root is the empty string.
std::string folder_behind(const std::string& link);

}  // namespace faultrun::trace
