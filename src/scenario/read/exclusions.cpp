// The entries of `files` that begin with `!`.

#include <algorithm>
#include <filesystem>

#include "scenario/read/values.hpp"
#include "sys/glob.hpp"

namespace faultrun::scenario {

namespace fs = std::filesystem;

bool is_exclusion(const Value& entry, const std::string& directory) {
    std::error_code ignored;
    return entry.text.starts_with('!') &&
           !fs::exists(fs::symlink_status(fs::path(directory) / entry.text, ignored));
}

std::string parse_exclusion(const Value& entry) {
    std::string glob = fs::path(entry.text.substr(1)).lexically_normal();
    if (glob.ends_with('/')) glob.pop_back();
    if (glob.empty() || glob == "." || glob.starts_with(' '))
        entry.reject("does not say what to leave out", "write it like '!data/**'");
    return glob;
}

std::optional<std::string> exclusion_for(const std::string& glob, const CarriedFile& file,
                                         const std::string& directory) {
    if (!glob.starts_with('/') && !glob.starts_with("../")) return glob;
    const fs::path whole = (fs::path(sys::glob_escape(directory)) / glob).lexically_normal();
    auto part = whole.begin();
    for (const fs::path& name : fs::path(file.source)) {
        if (part == whole.end() || *part == "**") break;
        if (!sys::glob_matches((part++)->native(), name.native())) return std::nullopt;
    }
    fs::path moved = sys::glob_escape(file.destination);
    for (; part != whole.end(); ++part) moved /= *part;
    return moved;
}

}  // namespace faultrun::scenario
