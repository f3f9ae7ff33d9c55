#include "sys/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <vector>

#include "sys/fd.hpp"

namespace faultrun::sys {

namespace fs = std::filesystem;

namespace {

std::vector<std::string> names_in(const Fd& folder) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(
        ::fdopendir(::openat(folder.get(), ".", O_RDONLY | O_CLOEXEC)), &::closedir);
    while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    return names;
}

// Removes the entry if that takes one call. Otherwise returns it open, if it is to be emptied.
Fd remove_or_open(int parent, const char* name) {
    struct stat info {};
    if (::fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0) return {};
    if (::unlinkat(parent, name, S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0) == 0) return {};
    // A mount point gives EBUSY. So does a bind mount, whose device number would not betray it.
    if (errno != ENOTEMPTY && errno != EEXIST) return {};
    if ((info.st_mode & S_IRWXU) != S_IRWXU) ::fchmodat(parent, name, S_IRWXU, 0);
    return Fd(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// A tree can be deeper than any path or the number of descriptors allows, so what lies too deep is
// moved to the top, for another pass. `lifted` counts those.
void empty_folder(const Fd& folder, const Fd& top, int depth, std::size_t& lifted) {
    constexpr int depth_limit = 32;
    for (const std::string& name : names_in(folder)) {
        const Fd inner = remove_or_open(folder.get(), name.c_str());
        if (!inner) continue;
        if (depth < depth_limit) {
            empty_folder(inner, top, depth + 1, lifted);
            ::unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR);
        } else if (const std::string spare = ".faultrun-deep-" + std::to_string(lifted);
                   ::renameat(folder.get(), name.c_str(), top.get(), spare.c_str()) == 0) {
            ++lifted;
        }
    }
}

fs::path temporary_folder() {
    const char* named = std::getenv("TMPDIR");
    return named != nullptr && *named != '\0' ? named : "/tmp";
}

// fs::copy_file reports a full disk as an I/O error.
void copy_contents(const fs::path& from, const fs::path& to) {
    Fd file = open_file(to, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (!read_pieces(from, [&](std::string_view piece) { write_all(file.get(), piece, to); }) ||
        ::close(file.release()) < 0) {
        throw_errno(from);
    }
}

void copy_entry(const fs::path& from, const fs::file_status& status, const fs::path& to,
                const fs::path& top, const PathTest& skips = {}) {
    if (fs::is_symlink(status) && fs::exists(fs::symlink_status(to))) return;
    if (fs::is_symlink(to)) fs::remove(to);
    if (fs::is_symlink(status) && leads_out(from, top)) {
        // A folder may hold the link itself, so it is not copied.
        fs::is_directory(from) ? fs::create_symlink(fs::canonical(from), to)
                               : copy_entry(from, fs::status(from), to, top);
    } else if (fs::is_symlink(status)) {
        fs::copy_symlink(from, to);
    } else if (fs::is_directory(status)) {
        const bool is_new = fs::create_directory(to);
        for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
            // The copy may lie inside what is copied.
            if (is_beneath(to, entry.path())) continue;
            const fs::path copy = to / entry.path().filename();
            if (skips && skips(copy)) continue;
            try {
                copy_entry(entry.path(), entry.symlink_status(), copy, top, skips);
            } catch (const std::system_error& failure) {
                // It may hold reports, which another run is replacing.
                if (failure.code() != std::errc::no_such_file_or_directory) throw;
            }
        }
        if (is_new) fs::permissions(to, status.permissions() | fs::perms::owner_all);
    } else if (fs::is_fifo(status)) {
        ::mkfifo(to.c_str(), static_cast<mode_t>(status.permissions()));
    } else if (fs::is_regular_file(status)) {
        fs::remove(to);
        copy_contents(from, to);
        fs::permissions(to, status.permissions() | fs::perms::owner_write);
        fs::last_write_time(to, fs::last_write_time(from));
    }
}

// No call can set a file's ctime back, and every change to it sets it. The size and the
// mtime tell it from another file whose folder was renamed.
bool is_untouched(const struct stat& copy, const struct stat& original, const timespec& since) {
    const auto moment = [](const timespec& it) { return std::pair(it.tv_sec, it.tv_nsec); };
    return S_ISREG(copy.st_mode) && S_ISREG(original.st_mode) &&
           moment(copy.st_ctim) < moment(since) && copy.st_size == original.st_size &&
           moment(copy.st_mtim) == moment(original.st_mtim);
}

void restore_folder(const fs::path& from, const fs::path& to, const fs::path& top,
                    const timespec& since) {
    fs::permissions(to, fs::status(from).permissions() | fs::perms::owner_all);
    for (const std::string& name : names_in(open_file(to, O_RDONLY | O_DIRECTORY))) {
        struct stat copy {};
        struct stat original {};
        const bool is_in_both = ::lstat((to / name).c_str(), &copy) == 0 &&
                                ::lstat((from / name).c_str(), &original) == 0;
        const bool is_same_folder =
            is_in_both && S_ISDIR(copy.st_mode) && S_ISDIR(original.st_mode);
        if (is_same_folder) {
            if (remove_or_open(AT_FDCWD, (to / name).c_str()))
                restore_folder(from / name, to / name, top, since);
        } else if (!is_in_both || !is_untouched(copy, original, since)) {
            remove_tree(to / name);
        }
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
        const fs::path copy = to / entry.path().filename();
        if (!fs::exists(fs::symlink_status(copy)))
            copy_entry(entry.path(), entry.symlink_status(), copy, top);
    }
}

void replace(const fs::path& path, const std::function<void(const fs::path&)>& write) {
    const fs::path draft = path.parent_path() / (".faultrun-" + std::to_string(::getpid()));
    try {
        fs::remove(draft);
        write(draft);
        fs::rename(draft, path);
    } catch (const std::system_error& failure) {
        ::unlink(draft.c_str());
        throw std::system_error(failure.code(), "cannot write " + path.native());
    }
}

}  // namespace

TempFolder::TempFolder() : TempFolder(temporary_folder(), "faultrun-") {}

TempFolder::TempFolder(const fs::path& parent, std::string_view prefix) {
    std::string name = (parent / prefix).native() + "XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
        throw_errno("cannot make a folder in " + parent.native());
    path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
    if (!kept_) remove_tree(path_);
}

void remove_tree(const fs::path& path) noexcept {
    const Fd top = remove_or_open(AT_FDCWD, path.c_str());
    if (!top) return;
    std::size_t lifted = 0;
    for (std::size_t before = SIZE_MAX; std::exchange(before, lifted) != lifted;)
        empty_folder(top, top, 0, lifted);
    ::rmdir(path.c_str());
}

bool is_beneath(const fs::path& path, const fs::path& folder) {
    return path.native().starts_with((folder / "").native());
}

bool leads_out(const fs::path& link, const fs::path& top) {
    std::error_code error;
    const fs::path text = fs::read_symlink(link, error);
    if (error || text.is_absolute() || !fs::exists(link, error)) return false;
    return *(link.parent_path().lexically_relative(top) / text).lexically_normal().begin() == "..";
}

void copy_tree(const fs::path& from, const fs::path& to, const PathTest& skips) {
    try {
        fs::create_directories(to.parent_path());
        const fs::file_status status = fs::status(from);
        if (!fs::exists(status) && !fs::is_symlink(from)) {
            throw std::system_error(ENOENT, std::generic_category());
        }
        copy_entry(from, fs::exists(status) ? status : fs::symlink_status(from), to, from, skips);
    } catch (const std::system_error& failure) {
        throw std::system_error(failure.code(), "cannot copy " + from.native());
    }
}

void restore_tree(const fs::path& from, const fs::path& to, const timespec& since) {
    restore_folder(from, to, from, since);
}

void replace_file(const fs::path& path, std::string_view contents) {
    replace(path, [&](const fs::path& draft) {
        Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
        write_all(file.get(), contents, draft);
        if (::close(file.release()) < 0) throw_errno("close");
    });
}

void replace_with_copy(const fs::path& path, const fs::path& from) {
    replace(path, [&](const fs::path& draft) { copy_tree(from, draft); });
}

}  // namespace faultrun::sys
