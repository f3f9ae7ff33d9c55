#include "sys/mounts.hpp"

#include <algorithm>

#include "sys/text.hpp"

namespace faultrun::sys {

namespace {

std::string folder(std::string_view field) {
    std::string path = replaced(field, "\\040", " ");
    path = replaced(replaced(path, "\\011", "\t"), "\\012", "\n");
    return path == "/" ? "" : replaced(path, "\\134", "\\");
}

bool is_within(std::string_view path, std::string_view top) {
    return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '/');
}

// Of several mounts at one point, the last hides the others.
const Mount* mount_of(std::string_view path, const std::vector<Mount>& mounts) {
    const Mount* found = nullptr;
    for (const Mount& mount : mounts) {
        if (is_within(path, mount.point) &&
            (found == nullptr || mount.point.size() >= found->point.size()))
            found = &mount;
    }
    return found;
}

}  // namespace

std::vector<Mount> parse_mounts(std::string_view text, std::string_view root) {
    std::vector<Mount> mounts;
    for (const std::string_view line : split(text, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 5) continue;
        mounts.push_back(
            {std::string(fields[2]), folder(fields[3]), std::string(root) + folder(fields[4])});
    }
    return mounts;
}

std::vector<std::string> other_paths(std::string_view path, const std::vector<Mount>& from,
                                     const std::vector<Mount>& to) {
    std::vector<std::string> paths;
    const Mount* own = path.starts_with('/') ? mount_of(path, from) : nullptr;
    if (own == nullptr) return paths;
    const std::string inside = own->root + std::string(path.substr(own->point.size()));
    for (const Mount& mount : to) {
        if (mount.device != own->device || !is_within(inside, mount.root)) continue;
        std::string other = mount.point + inside.substr(mount.root.size());
        if (other != path && mount_of(other, to) == &mount) paths.push_back(std::move(other));
    }
    return paths;
}

bool has_overlap(const std::vector<Mount>& mounts) {
    return std::ranges::any_of(mounts, [&](const Mount& inner) {
        return std::ranges::any_of(mounts, [&](const Mount& outer) {
            return inner.device == outer.device && inner.point != outer.point &&
                   is_within(inner.root, outer.root);
        });
    });
}

}  // namespace faultrun::sys
