#include "power/build/state_builder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "power/record/real_files.hpp"
#include "sys/files.hpp"

namespace faultrun::power {

namespace {

namespace fs = std::filesystem;

// A smaller file is written again if it was so much as opened for writing.
constexpr std::uint64_t large_file = 1 << 20;

bool has_ancestor_in(const std::set<std::string>& paths, std::string path) {
    while (!(path = parent_of(path)).empty()) {
        if (paths.contains(path)) return true;
    }
    return false;
}

std::map<Index, std::vector<std::string>> names_by_node(const Layout& layout) {
    std::map<Index, std::vector<std::string>> names;
    for (const auto& [path, placed] : layout) names[placed.node].push_back(path);
    return names;
}

}  // namespace

StateBuilder::StateBuilder(const History& history, std::string directory, bool is_empty,
                           std::vector<std::string> spared)
    : history_(history),
      directory_(std::move(directory)),
      spared_(std::move(spared)),
      watcher_(directory_),
      is_empty_(is_empty),
      built_(is_empty ? Layout{{"", as_first(root_node)}}
                      : seen_layout(history, history.record.size())) {
    watch_tree("");
}

Placed StateBuilder::as_first(Index node) const {
    const Node& first = history_.record.node(node);
    return {node, first.contents, first.attributes};
}

void StateBuilder::watch_tree(const std::string& path) {
    watcher_.add(path);
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(real(path), error)) {
        if (entry.is_directory(error) && !entry.is_symlink(error))
            watch_tree(child_of(path, entry.path().filename()));
    }
}

bool StateBuilder::is_spared(const std::string& path) const {
    return std::ranges::any_of(spared_, [&](const std::string& other) {
        return is_at_or_beneath(other, path) ||
               (is_at_or_beneath(path, other) && !built_.contains(path));
    });
}

std::set<std::string> StateBuilder::disturbed_paths() {
    auto paths = watcher_.take_changes();
    if (!paths || std::exchange(is_empty_, false)) {
        paths.emplace();
        stamps_.clear();
        const auto add_entries = [&](const auto& self, const std::string& folder) -> void {
            for (const auto& entry : fs::directory_iterator(real(folder))) {
                const std::string path = child_of(folder, entry.path().filename());
                paths->insert(path);
                if (is_spared(path) && entry.is_directory() && !entry.is_symlink())
                    self(self, path);
            }
        };
        add_entries(add_entries, "");
        for (const auto& fixed : history_.fixed_entries(root_node)) paths->insert(fixed.first);
        for (const auto& entry : built_) paths->insert(entry.first);
        paths->erase("");
    }
    std::erase_if(*paths, [&](const std::string& path) {
        const auto stamp = stamps_.find(path);
        const auto status = stamp != stamps_.end() ? status_of(real(path)) : std::nullopt;
        return status && nanoseconds_of(status->st_ctim) == stamp->second;
    });
    return std::move(*paths);
}

// The names of one file are made again together. So is a file with a name outside the folder,
// which must not change through this one.
std::set<std::string> StateBuilder::stale_paths(const Layout& wanted) {
    std::set<std::string> stale = disturbed_paths();
    for (const auto& [path, old] : built_) {
        const auto now = wanted.find(path);
        if (now == wanted.end() || now->second.node != old.node) {
            stale.insert(path);
        } else if (now->second != old && !S_ISDIR(old.attributes.mode)) {
            const auto status = status_of(real(path));
            if (!status || status->st_nlink > 1) stale.insert(path);
        }
    }
    for (const auto& [node, names] : names_by_node(built_)) {
        const auto is_stale = [&](const std::string& it) {
            return stale.contains(it) || has_ancestor_in(stale, it);
        };
        if (names.size() > 1 && std::ranges::any_of(names, is_stale))
            stale.insert(names.begin(), names.end());
    }
    std::erase_if(stale, [&](const std::string& path) { return is_spared(path); });
    std::set<std::string> topmost;
    for (const std::string& path : stale) {
        if (!has_ancestor_in(stale, path)) topmost.insert(path);
    }
    return topmost;
}

void StateBuilder::open_folder(const std::string& path) {
    const auto status = status_of(real(path));
    if (!status || (status->st_mode & S_IRWXU) == S_IRWXU) return;
    modes_.emplace(path, status->st_mode);
    ::chmod(real(path).c_str(), S_IRWXU);
}

void StateBuilder::remove(const std::string& path) {
    open_folder(parent_of(path));
    sys::remove_tree(real(path));
    const auto forget = [&](auto& map) {
        map.erase(path);
        // '0' follows '/'.
        map.erase(map.lower_bound(path + '/'), map.lower_bound(path + '0'));
    };
    forget(built_);
    forget(stamps_);
}

void StateBuilder::note_stamp(const std::string& path, const Placed& placed) {
    const auto status = placed.contents.size >= large_file ? status_of(real(path)) : std::nullopt;
    stamps_.erase(path);
    if (!status) return;
    // A change within the same tick of the kernel's clock would leave the same stamp.
    constexpr useconds_t longest_tick = 10'000;
    stamps_[path] = nanoseconds_of(status->st_ctim);
    for (timespec now{}; ::clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
                         nanoseconds_of(now) <= stamps_[path] &&
                         stamps_[path] - nanoseconds_of(now) < 2'000 * std::int64_t{longest_tick};)
        ::usleep(longest_tick / 10);
}

void StateBuilder::create(const std::string& path, const Placed& placed) {
    const std::string file = real(path);
    const std::uint32_t mode = placed.attributes.mode;
    const auto check = [&](int result) {
        if (result < 0) sys::throw_errno("cannot put " + path + " into a state of the disk");
    };
    if (is_spared(path) && status_of(file)) return;
    open_folder(parent_of(path));
    if (S_ISDIR(mode)) {
        check(::mkdir(file.c_str(), S_IRWXU));
        watcher_.add(path);
        for (const auto& [name, node] : history_.fixed_entries(placed.node))
            create(child_of(path, name), as_first(node));
    } else if (S_ISLNK(mode)) {
        check(::symlink(history_.record.node(placed.node).link_target.c_str(), file.c_str()));
    } else if (S_ISREG(mode)) {
        const sys::Fd made = sys::open_file(file, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
        for (const Extent& extent : placed.contents.extents)
            history_.record.data().write_to(made.get(), extent);
        check(::ftruncate(made.get(), static_cast<off_t>(placed.contents.size)));
    } else {
        check(::mknod(file.c_str(), mode, 0));
    }
    set_attributes(file, placed.attributes);
    note_stamp(path, placed);
}

void StateBuilder::patch(const std::string& path, const Placed& old, const Placed& placed) {
    if (old.contents != placed.contents) {
        const sys::Fd file = open_own(real(path), O_WRONLY);
        if (!file || ::ftruncate(file.get(), static_cast<off_t>(placed.contents.size)) < 0)
            sys::throw_errno("cannot put " + path + " into a state of the disk");
        each_difference(placed.contents, old.contents, [&](const Extent& wanted, const Extent&) {
            history_.record.data().write_to(file.get(), wanted);
        });
    }
    set_attributes(real(path), placed.attributes);
    modes_.erase(path);
    note_stamp(path, placed);
}

// A folder that is made again brings its fixed entries along, so this is for those that stay.
void StateBuilder::restore_fixed(const std::string& path, const Layout& wanted) {
    if (wanted.contains(path)) return;
    std::string known = parent_of(path);
    while (!built_.contains(known)) known = parent_of(known);
    Index node = built_.at(known).node;
    for (const fs::path& name : fs::path(path.substr(known.empty() ? 0 : known.size() + 1))) {
        const auto& entries = history_.fixed_entries(node);
        const auto found = entries.find(name);
        if (found == entries.end()) return;
        node = found->second;
    }
    create(path, as_first(node));
}

void StateBuilder::build(Layout layout) {
    set_attributes(directory_, built_.at("").attributes);
    const std::set<std::string> stale = stale_paths(layout);
    for (const std::string& path : stale) remove(path);
    for (const std::string& path : stale) restore_fixed(path, layout);

    std::map<Index, std::string> first_names;
    for (const auto& [path, placed] : built_) first_names.emplace(placed.node, path);
    for (const auto& [path, placed] : layout) {
        if (const auto old = built_.find(path); old != built_.end()) {
            if (old->second.node == placed.node && old->second != placed)
                patch(path, old->second, placed);
        } else if (const auto [first, is_new] = first_names.emplace(placed.node, path); is_new) {
            create(path, placed);
        } else {
            open_folder(parent_of(path));
            fs::create_hard_link(real(first->second), real(path));
            if (built_.contains(first->second) && built_.at(first->second) != placed)
                patch(path, built_.at(first->second), placed);
        }
    }
    built_ = std::move(layout);
    for (const auto& [path, mode] : std::exchange(modes_, {}))
        ::chmod(real(path).c_str(), mode & ALLPERMS);
    watcher_.take_changes();
}

void StateBuilder::each_path(
    const std::function<void(const std::string&, const Placed&, bool)>& take) const {
    for (const auto& [path, placed] : built_) take(path, placed, true);
    const auto take_fixed = [&](const auto& self, const std::string& folder, Index node) -> void {
        for (const auto& [name, inner] : history_.fixed_entries(node)) {
            take(child_of(folder, name), as_first(inner), false);
            self(self, child_of(folder, name), inner);
        }
    };
    for (const auto& [path, placed] : built_) take_fixed(take_fixed, path, placed.node);
}

void StateBuilder::remove_files(
    const std::function<bool(const std::string&, const Placed&, bool)>& is_wanted) {
    each_path([&](const std::string& path, const Placed& placed, bool varies) {
        if (!S_ISDIR(placed.attributes.mode) && is_wanted(path, placed, varies) && !is_spared(path))
            ::unlink(real(path).c_str());
    });
}

}  // namespace faultrun::power
