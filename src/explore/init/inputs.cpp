// Chooses the `files` and `links` of a scenario from a project's folder.

#include <algorithm>
#include <map>

#include "explore/init/project.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

constexpr std::uintmax_t large_file = 4 << 20;
// A report carries no more than this.
constexpr std::uintmax_t large_folder = 16 << 20;
constexpr std::size_t crowded_folder = 2000;
constexpr std::size_t most_named_singly = 10;

class InputChooser {
public:
    using Kind = ProjectEntry::Kind;

    InputChooser(const std::vector<FileUse>& uses, bool links_large) : links_large_(links_large) {
        for (const FileUse& use : uses) uses_.emplace(use.path, &use);
    }

    Inputs take() {
        std::ranges::move(exclusions_, std::back_inserter(inputs_.files));
        return std::move(inputs_);
    }

    void add_all(const ProjectEntry& entry) {
        if (entry.kind == Kind::left_out) return;
        if (is_to_link(entry)) return link(entry);
        inputs_.files.push_back(entry.path);
        take_apart(entry);
    }

    void add_used(const ProjectEntry& folder) {
        const bool is_listed = has(folder.path, &FileUse::is_listed);
        std::map<std::string, std::vector<const ProjectEntry*>> files_by_ending;
        for (const ProjectEntry& child : folder.children) {
            const std::string_view name = sys::base_name(child.path);
            const std::size_t used = count_used(child);
            if (used == 0 && (!is_listed || name.starts_with('.'))) {
                if (child.kind == Kind::folder) add_needed_folders(child);
            } else if (child.kind == Kind::file && !is_to_link(child) && !name.starts_with('.')) {
                files_by_ending[std::filesystem::path(name).extension()].push_back(&child);
            } else if (child.kind != Kind::folder || is_listed || is_wanted_whole(child, used)) {
                add_all(child);
            } else {
                add_used(child);
            }
        }
        for (const auto& [ending, files] : files_by_ending) add_files(folder, ending, files);
    }

private:
    bool has(const std::string& path, bool FileUse::*property) const {
        const auto [first, end] = uses_.equal_range(path);
        return std::any_of(first, end, [&](const auto& it) { return it.second->*property; });
    }

    bool has_beneath(const std::string& folder, bool FileUse::*property) const {
        for (auto it = uses_.lower_bound(folder + '/');
             it != uses_.end() && it->first.starts_with(folder + '/'); ++it) {
            if (it->second->*property && !sys::contains(it->first, "__pycache__")) return true;
        }
        return false;
    }

    bool has_anywhere(const ProjectEntry& entry, bool FileUse::*property) const {
        const auto has_there = [&](const std::string& path) {
            return has(path, property) || has_beneath(path, property);
        };
        return has_there(entry.path) || (entry.kind == Kind::linked && has_there(entry.original));
    }

    std::size_t count_used(const ProjectEntry& entry) const {
        if (entry.kind == Kind::left_out) return 0;
        if (entry.kind == Kind::file) return has(entry.path, &FileUse::is_input) ? 1 : 0;
        if (entry.kind == Kind::linked) {
            const bool is_used =
                has_anywhere(entry, &FileUse::is_input) || has_anywhere(entry, &FileUse::is_listed);
            return is_used ? 1 : 0;
        }
        std::size_t count = has(entry.path, &FileUse::is_listed) ? 1 : 0;
        for (const ProjectEntry& child : entry.children) count += count_used(child);
        return count;
    }

    // Another run may need more of it: the code that handles errors, or other samples of a data
    // set.
    bool is_wanted_whole(const ProjectEntry& folder, std::size_t used) const {
        if (has(folder.path, &FileUse::is_listed) || used > most_named_singly ||
            sys::base_name(folder.path) == ".git")
            return true;
        return used > 1 && used * 2 >= folder.files && folder.bytes <= large_file;
    }

    // Through a link, faults would damage the original.
    bool is_to_link(const ProjectEntry& entry) const {
        if (entry.kind == Kind::linked) {
            std::error_code ignored;
            return !std::filesystem::is_regular_file(entry.original, ignored) ||
                   !has_anywhere(entry, &FileUse::is_changed);
        }
        const bool is_large = entry.kind == Kind::file
                                  ? entry.bytes > large_file
                                  : entry.bytes > large_folder || entry.files > crowded_folder;
        return links_large_ && is_large && !has_anywhere(entry, &FileUse::is_changed);
    }

    void link(const ProjectEntry& entry) {
        inputs_.links.push_back(entry.path);
        if (has_anywhere(entry, &FileUse::is_changed)) inputs_.changed_links.push_back(entry.path);
    }

    void exclude(const std::string& glob) {
        if (!sys::contains(exclusions_, '!' + glob)) exclusions_.push_back('!' + glob);
    }

    // Finds what a copy of the folder must leave out.
    void take_apart(const ProjectEntry& folder) {
        for (const ProjectEntry& child : folder.children) {
            if (sys::base_name(child.path) == "__pycache__") {
                exclude("**/__pycache__");
            } else if (child.kind == Kind::left_out || is_to_link(child)) {
                exclude(sys::glob_escape(child.path));
                if (child.kind != Kind::left_out) link(child);
            } else {
                take_apart(child);
            }
        }
    }

    void add_files(const ProjectEntry& folder, const std::string& ending,
                   const std::vector<const ProjectEntry*>& files) {
        const auto is_linked_match = [&](const ProjectEntry& it) {
            return it.path.ends_with(ending) && is_to_link(it);
        };
        if (files.size() > most_named_singly && !ending.empty() && !sys::has_wildcard(ending) &&
            std::ranges::none_of(folder.children, is_linked_match)) {
            inputs_.files.push_back((folder.path == "." ? "*" : folder.path + "/*") + ending);
            return;
        }
        for (const ProjectEntry* file : files) inputs_.files.push_back(file->path);
    }

    // Returns whether there was any: one that the program entered, or made something in.
    bool add_needed_folders(const ProjectEntry& folder) {
        bool is_made = false;
        for (const ProjectEntry& child : folder.children)
            is_made = (child.kind == Kind::folder && add_needed_folders(child)) || is_made;
        if (is_made || !(has_beneath(folder.path, &FileUse::is_changed) ||
                         has(folder.path, &FileUse::is_input)))
            return is_made;
        inputs_.folders.push_back(folder.path);
        return true;
    }

    bool links_large_;
    std::multimap<std::string, const FileUse*> uses_;  // There may have been several runs.
    Inputs inputs_;
    std::vector<std::string> exclusions_;
};

}  // namespace

Inputs all_of_project(const ProjectEntry& project) {
    InputChooser chooser({}, false);
    for (const ProjectEntry& child : project.children) chooser.add_all(child);
    return chooser.take();
}

Inputs used_of_project(const ProjectEntry& project, const std::vector<FileUse>& uses) {
    InputChooser chooser(uses, true);
    chooser.add_used(project);
    return chooser.take();
}

}  // namespace faultrun::explore
