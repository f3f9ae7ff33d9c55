// A project's folder, and how a run directory can be filled from it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "model/usage.hpp"

namespace faultrun::explore {

struct ProjectEntry {
    enum class Kind : std::uint8_t {
        file,
        folder,
        linked,    ///< It is too large to copy, or works only where it is. It has no children.
        left_out,  ///< A cache, or faultrun's reports.
    };

    std::string path;  ///< Relative to the project's folder, which is ".".
    Kind kind = Kind::file;
    /// Of the files that a copy would take.
    std::uintmax_t bytes = 0;
    std::size_t files = 0;
    std::vector<ProjectEntry> children;
    std::string original;  ///< The resolved path of one that is linked.
};

/// It reads no more of a folder than it takes to see that it is too large.
ProjectEntry scan_project(const std::filesystem::path& folder);

/// Has what often holds secrets linked, so that no report carries it: all that is hidden at the
/// top, and `.env` and `.git` anywhere.
void link_hidden(ProjectEntry& folder);

/// Entries for a scenario, in which ${NAME} is plain text.
struct Inputs {
    std::vector<std::string> files;
    std::vector<std::string> links;
    std::vector<std::string> folders;  ///< Those that must be there, but may be empty.
    std::vector<std::string> changed_links;
};

Inputs all_of_project(const ProjectEntry& project);

/// What a run in all of it used, in few entries.
Inputs used_of_project(const ProjectEntry& project, const std::vector<FileUse>& uses);

}  // namespace faultrun::explore
