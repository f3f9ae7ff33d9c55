#include "sys/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>

#include "sys/fd.hpp"

namespace faultrun::sys {

namespace fs = std::filesystem;

namespace {

void remove_on_device(const fs::path& path, dev_t device) {
    struct stat info {};
    if (::lstat(path.c_str(), &info) < 0) return;
    if (!S_ISDIR(info.st_mode)) {
        ::unlink(path.c_str());
        return;
    }
    if (info.st_dev != device) return;
    if ((info.st_mode & S_IRWXU) != S_IRWXU) ::chmod(path.c_str(), S_IRWXU);
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
        remove_on_device(entry->path(), device);
    }
    ::rmdir(path.c_str());
}

void copy_entry(const fs::path& from, const fs::file_status& status, const fs::path& to,
                const fs::path& top) {
    if (fs::is_symlink(status) && leads_out(from, top)) {
        // A folder may hold the link itself, so it is not copied.
        fs::is_directory(from) ? fs::create_symlink(fs::canonical(from), to)
                               : copy_entry(from, fs::status(from), to, top);
    } else if (fs::is_symlink(status)) {
        if (!fs::is_symlink(to)) fs::copy_symlink(from, to);
    } else if (fs::is_directory(status)) {
        fs::create_directory(to);
        for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
            // The copy may lie inside what is copied.
            if (to.native().starts_with(entry.path().native() + '/')) continue;
            copy_entry(entry.path(), entry.symlink_status(), to / entry.path().filename(), top);
        }
    } else if (fs::is_fifo(status)) {
        ::mkfifo(to.c_str(), static_cast<mode_t>(status.permissions()));
    } else if (fs::is_regular_file(status)) {
        fs::remove(to);
        fs::copy_file(from, to);
        fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
        fs::last_write_time(to, fs::last_write_time(from));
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

TempFolder::TempFolder() {
    const char* base = std::getenv("TMPDIR");
    std::string name = base != nullptr && *base != '\0' ? base : "/tmp";
    name += "/faultrun-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
        throw_errno("cannot make a folder in " + fs::path(name).parent_path().native());
    }
    path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
    if (!kept_) remove_tree(path_);
}

void remove_tree(const fs::path& path) noexcept {
    struct stat info {};
    if (::lstat(path.c_str(), &info) == 0) remove_on_device(path, info.st_dev);
}

bool leads_out(const fs::path& link, const fs::path& top) {
    std::error_code error;
    const fs::path text = fs::read_symlink(link, error);
    if (error || text.is_absolute() || !fs::exists(link, error)) return false;
    return *(link.parent_path().lexically_relative(top) / text).lexically_normal().begin() == "..";
}

void copy_tree(const fs::path& from, const fs::path& to) {
    try {
        fs::create_directories(to.parent_path());
        const fs::file_status status = fs::status(from);
        if (!fs::exists(status) && !fs::is_symlink(from)) {
            throw std::system_error(ENOENT, std::generic_category());
        }
        copy_entry(from, fs::exists(status) ? status : fs::symlink_status(from), to, from);
    } catch (const std::system_error& failure) {
        throw std::system_error(failure.code(), "cannot copy " + from.native());
    }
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
