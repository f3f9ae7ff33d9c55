// Makes a real folder hold one state after another, changing only what differs.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "power/build/folder_watcher.hpp"
#include "power/states/layout.hpp"

namespace faultrun::power {

class StateBuilder {
public:
    /// The folder is empty, or else holds what the recorded run left. It never touches the paths
    /// in `spared`, which belong to processes that still run.
    StateBuilder(const History& history, std::string directory, bool is_empty,
                 std::vector<std::string> spared = {});

    /// Also undoes whatever was done to the folder since the last call.
    void build(Layout layout);
    /// Removes the files and links that `is_wanted` picks. The next build restores
    /// them.
    void remove_files(
        const std::function<bool(const std::string&, const Placed&, bool varies)>& is_wanted);
    /// Passes on all that the last build put there, the paths that vary first.
    void each_path(
        const std::function<void(const std::string&, const Placed&, bool varies)>& take) const;

private:
    std::string real(const std::string& path) const { return directory_ + '/' + path; }
    bool is_spared(const std::string& path) const;
    void watch_tree(const std::string& path);
    std::set<std::string> disturbed_paths();
    std::set<std::string> stale_paths(const Layout& wanted);
    void remove(const std::string& path);
    void restore_fixed(const std::string& path, const Layout& wanted);
    void create(const std::string& path, const Placed& placed);
    void patch(const std::string& path, const Placed& old, const Placed& placed);
    void open_folder(const std::string& path);
    void note_stamp(const std::string& path, const Placed& placed);
    Placed as_first(Index node) const;

    const History& history_;
    std::string directory_;
    std::vector<std::string> spared_;
    FolderWatcher watcher_;
    bool is_empty_;
    Layout built_;
    /// When each large file last changed, as the kernel tells.
    std::map<std::string, std::int64_t> stamps_;
    /// The folders that this build has made writable, and the modes that they get back.
    std::map<std::string, std::uint32_t, std::greater<>> modes_;
};

}  // namespace faultrun::power
