// The paths that a scenario names on this machine.

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "scenario/read/limits.hpp"
#include "scenario/read/problems.hpp"
#include "scenario/read/values.hpp"

namespace faultrun::scenario {

namespace {

namespace fs = std::filesystem;

// A link counts even if it leads nowhere yet: `build` or `setup` may make its target.
bool is_present(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

fs::path tidy(const fs::path& path) {
    const fs::path normal = path.lexically_normal();
    return normal.has_filename() ? normal : normal.parent_path();
}

bool climbs_out(const fs::path& tidied) {
    return tidied.is_absolute() || *tidied.begin() == "..";
}

std::vector<std::string> names_in(const fs::path& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
        names.push_back(it->path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
}

// glob(3) has no `**`.
class Glob {
public:
    explicit Glob(const Value& entry) : entry_(entry) {}

    std::set<fs::path> match(const fs::path& pattern) {
        std::set<fs::path> found{fs::path()};
        for (auto part = pattern.begin(); part != pattern.end(); ++part) {
            const bool last = std::next(part) == pattern.end();
            std::set<fs::path> next;
            for (const fs::path& folder : found) {
                // A folder is copied whole, so a final `**` needs no more than `*`.
                if (*part == "**" && !last) {
                    add_folders(folder, next);
                } else {
                    add_matches(folder, *part, next);
                }
            }
            found = std::move(next);
        }
        return found;
    }

private:
    std::vector<std::string> list(const fs::path& folder) {
        auto names = names_in(folder);
        seen_ += names.size();
        if (seen_ > limits::glob_entries) {
            entry_.reject(fmt::format("searches more than {} files", limits::glob_entries),
                          "name a folder, or narrow the glob");
        }
        return names;
    }

    void add_matches(const fs::path& folder, const std::string& part, std::set<fs::path>& into) {
        if (is_present(folder / part)) {
            into.insert(folder / part);
        } else if (part.find_first_of("*?\\") != std::string::npos) {
            for (const std::string& name : list(folder)) {
                if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0)
                    into.insert(folder / name);
            }
        }
    }

    void add_folders(const fs::path& folder, std::set<fs::path>& into) {
        if (!into.insert(folder).second) return;
        for (const std::string& name : list(folder)) {
            std::error_code ignored;
            if (name[0] != '.' && fs::is_directory(fs::symlink_status(folder / name, ignored))) {
                add_folders(folder / name, into);
            }
        }
    }

    const Value& entry_;
    std::size_t seen_ = 0;
};

std::string hint_for_missing(const Value& value, const fs::path& path) {
    if (value.text.find('\\') != std::string::npos) return "separate folders with '/'";
    if (value.text.starts_with('~')) return "write ${HOME} for '~'";
    if (value.text.find(", ") != std::string::npos) return "write several as a list: [a, b]";
    return suggest(path.filename().string(), names_in(path.parent_path()),
                   "paths are relative to the scenario's folder");
}

}  // namespace

std::vector<CarriedFile> find_files(const Value& entry, const std::string& directory) {
    const fs::path written = tidy(parse_text(entry));
    const fs::path pattern = tidy(directory / written);
    if (!pattern.has_filename())
        entry.reject("is the whole file system", "name what the run needs");

    std::set<fs::path> sources;
    if (written == ".") {
        for (const std::string& name : names_in(pattern)) sources.insert(pattern / name);
    } else {
        sources = Glob(entry).match(pattern);
    }
    if (sources.empty()) {
        const bool is_glob = entry.text.find_first_of("*?") != std::string::npos;
        entry.reject(is_glob ? "matches no file" : "does not exist",
                     hint_for_missing(entry, pattern));
    }
    std::vector<CarriedFile> files;
    files.reserve(sources.size());
    for (const fs::path& source : sources) {
        files.push_back({source, climbs_out(written) ? source.filename()
                                                     : source.lexically_relative(directory)});
    }
    return files;
}

std::string find_workdir(const Value& value, const std::string& directory) {
    const fs::path path = tidy(fs::path(directory) / parse_text(value));
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) return path;
    if (is_present(path)) value.reject("is not a folder", "'workdir' is where the program runs");
    value.reject("does not exist", hint_for_missing(value, path));
}

std::string parse_output_file(const Value& value) {
    const fs::path path = fs::path(parse_text(value)).lexically_normal();
    if (path == "." || !path.has_filename()) value.reject("is a folder", "name a file");
    if (climbs_out(path) && !path.string().starts_with("/dev/")) {
        value.reject("is outside the run directory",
                     "name a file in it, or a device like /dev/null");
    }
    return value.text;
}

}  // namespace faultrun::scenario
