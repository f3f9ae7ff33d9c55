// The other paths that bind mounts and hard links give to a file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/mounts.hpp"
#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::trace {

/// The mounts that a thread sees, with paths as /proc shows its files to the tracer.
std::vector<sys::Mount> mounts_of(pid_t tid);

/// A target has one path. Of a file's paths, this picks one that a rule names.
class Aliases {
public:
    /// Takes the paths that the plan names, and adds to it the calls that see() must get.
    void prefer_paths_of(Plan& plan);
    /// Takes any call that is about to be made.
    void see(const Call& call);

    /// Whether a process may see other mounts than the tracer did at first.
    bool mounts_changed() const { return mounts_changed_; }
    /// `unlinked` says that the target's path no longer leads to it.
    void choose_path(pid_t tid, Target& target, bool unlinked = false);

private:
    bool is_preferred(std::string_view path) const;
    bool choose_mount(pid_t tid, std::string& path);
    void choose_link(Target& target, bool unlinked) const;

    std::vector<PathTest> preferred_;
    bool mounts_changed_ = false;
    /// The tracer's, or none if no file has two paths among them.
    std::optional<std::vector<sys::Mount>> first_mounts_;
    /// Paths that the program has asked for. Each is checked before use.
    std::map<FileId, std::vector<std::string>> links_;
};

/// Whether the call gives a file another name, by a link or a rename.
bool gives_name(const Call& call);

}  // namespace faultrun::trace
