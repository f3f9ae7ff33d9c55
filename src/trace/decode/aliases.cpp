#include "trace/decode/aliases.hpp"

#include <unistd.h>

#include <algorithm>

#include "sys/fd.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/decoder.hpp"
#include "trace/decode/paths.hpp"

namespace faultrun::trace {

namespace {

constexpr std::size_t file_limit = 65536;
constexpr std::size_t links_per_file = 8;

const std::vector<int>& mount_changers() {
    static const auto numbers = syscalls_of({}, {"mount", "move_mount", "pivot_root", "setns"});
    return numbers;
}

}  // namespace

std::vector<sys::Mount> mounts_of(pid_t tid) {
    return sys::parse_mounts(sys::read_file(proc::path(tid, "mountinfo")).value_or(""),
                             folder_behind(proc::path(tid, "root")));
}

bool gives_name(const Call& call) {
    return call.syscall->paths[1].path != sys::no_arg;
}

void Aliases::prefer_paths_of(Plan& plan) {
    preferred_ = plan.paths;
    if (preferred_.empty()) return;
    plan.add_calls(mount_changers());
    plan.add_calls(syscalls_of({}, {"link", "linkat"}));
}

void Aliases::see(const Call& call) {
    if (preferred_.empty()) return;
    if (!gives_name(call)) {
        if (std::ranges::count(mount_changers(), call.syscall->number) > 0) mounts_changed_ = true;
        return;
    }
    // An open file follows the renames of the name that it was opened by, and of no other.
    const bool renames = call.syscall->family == sys::Family::rename;
    if ((renames && links_.empty()) || call.targets->size() != 2) return;
    const Target& file = call.targets->front();
    if (file.type == Target::Type::missing || (renames && !links_.contains(file.id))) return;
    if (links_.size() == file_limit) links_.erase(links_.begin());
    std::vector<std::string>& paths = links_[file.id];
    if (paths.size() == links_per_file) paths.erase(paths.begin());
    paths.push_back(call.targets->back().path);
}

bool Aliases::is_preferred(std::string_view path) const {
    return std::ranges::any_of(preferred_, [&](const PathTest& test) { return test(path); });
}

bool Aliases::choose_mount(pid_t tid, std::string& path) {
    if (!first_mounts_) {
        first_mounts_ = mounts_of(::getpid());
        if (!sys::has_overlap(*first_mounts_)) first_mounts_->clear();
    }
    if (mounts_changed_ && is_preferred(path)) return false;
    for (std::string& other : mounts_changed_
                                  ? sys::other_paths(path, mounts_of(tid), mounts_of(::getpid()))
                                  : sys::other_paths(path, *first_mounts_, *first_mounts_)) {
        if (!is_preferred(other) || is_preferred(path)) continue;
        path = std::move(other);
        return true;
    }
    return false;
}

void Aliases::choose_link(Target& target, bool unlinked) const {
    const auto found = links_.find(target.id);
    if (found == links_.end()) return;
    for (const std::string& path : found->second) {
        const bool is_better = unlinked || (is_preferred(path) && !is_preferred(target.path));
        if (!is_better || describe_path(path).id != target.id) continue;
        target.path = path;
        unlinked = false;
    }
}

void Aliases::choose_path(pid_t tid, Target& target, bool unlinked) {
    if (preferred_.empty()) return;
    target.by_bind_mount = choose_mount(tid, target.path);
    for (std::string& place : target.via) choose_mount(tid, place);
    // A call that names a path means that name, whichever others the file has.
    if (target.fd >= 0 || unlinked) choose_link(target, unlinked);
}

}  // namespace faultrun::trace
