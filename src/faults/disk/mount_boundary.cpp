#include "faults/disk/mount_boundary.hpp"

#include <linux/fs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "faults/engine/stable_path.hpp"
#include "sys/long_path.hpp"

namespace faultrun::faults {

using trace::Target;

bool crosses_edge(const PathPattern& area, const trace::Call& call) {
    if (call.syscall->paths[1].path == sys::no_arg || call.targets->size() != 2) return false;
    const Target& from = call.targets->front();
    const Target& to = call.targets->back();
    const auto is_inside = [&](const Target& target) {
        return area.root_of(target.path).value_or(target.path) != target.path;
    };
    const auto has_folder = [](const Target& target) {
        std::error_code error;
        return std::filesystem::is_directory(
            sys::ShortPath(std::filesystem::path(target.path).parent_path()).text(), error);
    };
    // rename compares the two folders before it looks for its source; link looks first.
    const bool needs_source = call.syscall->family != sys::Family::rename;
    if (needs_source && (from.type == Target::Type::missing || to.type != Target::Type::missing)) {
        return false;
    }
    return is_inside(from) != is_inside(to) && has_folder(from) && has_folder(to);
}

int clone_error(const PathPattern& area, const trace::Call& call) {
    if (!trace::is_clone(call) || call.targets->size() != 2) return 0;
    const auto inside = std::ranges::count_if(
        *call.targets, [&](const Target& file) { return area.covers(file.path); });
    if (inside < 2) return inside == 0 ? 0 : EXDEV;
    return has_access(call) ? EOPNOTSUPP : EBADF;
}

std::vector<trace::Watch> clone_watches() {
    using Test = trace::Condition::Test;
    return {{SYS_ioctl, {}, {{1, Test::int_equals, FICLONE}}},
            {SYS_ioctl, {}, {{1, Test::int_equals, FICLONERANGE}}}};
}

void MountBoundary::add_to(trace::Plan& plan) {
    plan.watch(trace::syscalls_of({sys::Family::rename}, {"link", "linkat"}));
}

void MountBoundary::see(const trace::Call& call) {
    if (!crossed_.empty() || !crosses_edge(context_.matcher.path(), call)) return;
    crossed_ = relative_to(context_.directory, call.targets->back().path);
    tell();
}

void MountBoundary::event_began() {
    began_ = true;
    tell();
}

void MountBoundary::tell() const {
    if (!began_ || crossed_.empty()) return;
    context_.host.notice("outside the event, a rename or link to " + crossed_ +
                         " was let across the edge of the imitated file system: a real one gives "
                         "EXDEV at all times");
}

}  // namespace faultrun::faults
