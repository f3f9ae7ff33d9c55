#include "explore/init/project.hpp"

#include <unistd.h>

#include <algorithm>

namespace faultrun::explore {

namespace {

namespace fs = std::filesystem;
using EntryKind = ProjectEntry::Kind;

// The watched run copies more than a scenario does, so that it changes no original.
constexpr std::uintmax_t most_bytes_copied = 128 << 20;
constexpr std::size_t most_files_copied = 5000;
constexpr double most_project_weight = 4;
constexpr std::size_t most_links_in_folder = 20;

bool holds(const fs::path& folder, const char* name) {
    std::error_code ignored;
    return fs::exists(folder / name, ignored);
}

bool is_installed_environment(const fs::path& folder) {
    return folder.filename() == "node_modules" || holds(folder, "pyvenv.cfg") ||
           holds(folder, "conda-meta");
}

bool is_byproduct(const fs::path& folder) {
    const std::string name = folder.filename();
    return name == "__pycache__" || (name.starts_with('.') && name.ends_with("_cache")) ||
           (holds(folder, "summary.json") && holds(folder, "junit.xml"));
}

ProjectEntry linked_entry(const fs::path& top, const std::string& relative) {
    std::error_code ignored;
    return {.path = relative,
            .kind = EntryKind::linked,
            .original = fs::canonical(top / relative, ignored)};
}

// In parts of the most that is copied of one folder.
double weight_of(const ProjectEntry& entry) {
    return std::max(static_cast<double>(entry.bytes) / most_bytes_copied,
                    static_cast<double>(entry.files) / most_files_copied);
}

ProjectEntry scan_entry(const fs::path& top, const fs::path& path);

// Returns false as soon as the folder proves too large. The top one never does.
bool scan_children(const fs::path& top, const fs::path& path, ProjectEntry& folder) {
    std::error_code error;
    std::size_t links = 0;
    for (fs::directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
        const ProjectEntry& child = folder.children.emplace_back(scan_entry(top, *it));
        folder.bytes += child.bytes;
        folder.files += child.files;
        links += child.kind == EntryKind::linked ? 1 : 0;
        if (path != top && (weight_of(folder) > 1 || links > most_links_in_folder)) return false;
    }
    std::ranges::sort(folder.children, {}, &ProjectEntry::path);
    return !error;
}

ProjectEntry scan_entry(const fs::path& top, const fs::path& path) {
    std::error_code error;
    const std::string relative = path.lexically_relative(top);
    if (fs::is_regular_file(path, error)) {
        const std::uintmax_t bytes = fs::file_size(path, error);
        if (bytes <= most_bytes_copied && ::access(path.c_str(), R_OK) == 0)
            return {relative, EntryKind::file, bytes, 1};
    } else if (!fs::is_directory(path, error) || is_byproduct(path)) {
        return {relative, EntryKind::left_out};
    } else if (!fs::is_symlink(path, error) && !is_installed_environment(path)) {
        ProjectEntry folder{relative, EntryKind::folder};
        if (scan_children(top, path, folder)) return folder;
    }
    return linked_entry(top, relative);
}

}  // namespace

void link_hidden(ProjectEntry& folder) {
    for (ProjectEntry& child : folder.children) {
        const std::string name = fs::path(child.path).filename();
        const bool is_hidden =
            name.starts_with(folder.path == "." ? "." : ".env") || name == ".git";
        if (is_hidden && child.kind != EntryKind::left_out) child = {child.path, EntryKind::linked};
        link_hidden(child);
    }
}

ProjectEntry scan_project(const fs::path& folder) {
    ProjectEntry project{".", EntryKind::folder};
    scan_children(folder, folder, project);
    // It may be a home folder, with any number of others in it.
    while (weight_of(project) > most_project_weight) {
        ProjectEntry& heaviest = *std::ranges::max_element(project.children, {}, weight_of);
        project.bytes -= heaviest.bytes;
        project.files -= heaviest.files;
        heaviest = linked_entry(folder, heaviest.path);
    }
    return project;
}

}  // namespace faultrun::explore
