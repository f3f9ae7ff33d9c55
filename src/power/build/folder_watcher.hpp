// Tells which paths a recovery or a check has changed, without a look at those that it has not.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "sys/fd.hpp"

namespace faultrun::power {

/// Paths are relative to the top folder.
class FolderWatcher {
public:
    explicit FolderWatcher(std::string top);

    /// Watches one folder's entries.
    void add(const std::string& path);
    /// The paths that may have changed since the last call. Nothing if that may be any.
    std::optional<std::set<std::string>> take_changes();

private:
    std::string top_;
    sys::Fd events_;
    std::unordered_map<int, std::string> folders_;
};

}  // namespace faultrun::power
