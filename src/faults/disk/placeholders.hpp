// Open files that their file system's server (an NFS server, a FUSE daemon) no longer knows.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

/// The calls that may need a file system's server.
std::vector<int> file_system_calls();

/// Whether the call asks for cached attributes only.
bool skips_server(const Call& call);

/// Each dead descriptor is replaced by a placeholder, which the kernel then carries through dup,
/// fork, exec and SCM_RIGHTS. The file's locks go with the descriptor.
class Placeholders {
public:
    explicit Placeholders(const Context& context) : context_(context) {}

    /// The descriptors that the process has open on the fault's `path`.
    std::vector<Target> replaceable(const Caller& process) const;
    /// Replaces those. The world must be paused.
    void replace_descriptors(const Caller& process);
    /// For a placeholder that the caller has made.
    void add(const std::string& path, Target original) { originals_[path] = std::move(original); }

    /// What was in the place of a placeholder that `path` is, or starts from. Null for other paths.
    const Target* original(std::string_view path) const;
    /// Whether a call on an open file, or on its placeholder, gets as far as the server.
    bool reaches_server(const Call& call, const Target& file) const;

private:
    void replace(Remote& remote, const Target& file);
    bool transfers_nothing(const Call& call) const;

    const Context& context_;
    std::map<std::string, Target, std::less<>> originals_;
};

}  // namespace faultrun::faults
