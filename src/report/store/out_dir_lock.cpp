#include "report/store/out_dir_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "sys/files.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

// One byte of the file for each. Every tenant holds a shared lock on the first.
enum class Lock : std::uint8_t { presence, turn };

// Where the file system has no locks, each tenant takes itself to be the only one.
bool set_lock(const sys::Fd& file, Lock lock, short type, int command = F_OFD_SETLKW) {
    flock range{
        .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(lock), .l_len = 1};
    return TEMP_FAILURE_RETRY(::fcntl(file.get(), command, &range)) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

bool is_only_tenant(const sys::Fd& file) {
    return set_lock(file, Lock::presence, F_WRLCK, F_OFD_SETLK);
}

struct Turn {
    explicit Turn(const sys::Fd& locked) : file(locked) { set_lock(file, Lock::turn, F_WRLCK); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { set_lock(file, Lock::turn, F_UNLCK); }
    const sys::Fd& file;
};

bool is_still_at(const fs::path& path, const sys::Fd& file) {
    struct stat named {};
    struct stat opened {};
    return ::lstat(path.c_str(), &named) == 0 && ::fstat(file.get(), &opened) == 0 &&
           named.st_ino == opened.st_ino;
}

void remove_drafts(const fs::path& folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.path().filename().native().starts_with(OutDirLock::draft_prefix))
            sys::remove_tree(entry.path());
    }
}

}  // namespace

OutDirLock::OutDirLock(const fs::path& folder) : path_(folder / ".faultrun-lock") {
    for (;;) {
        file_.reset(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        const bool is_new = static_cast<bool>(file_);
        if (!is_new && errno != EEXIST) sys::throw_errno(path_);
        // Whoever may write to the folder may share it.
        if (is_new) ::fchmod(file_.get(), 0666);
        if (!is_new) file_.reset(::open(path_.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
        if (!file_ && errno == ELOOP && ::unlink(path_.c_str()) == 0) continue;
        if (!file_ && errno == ENOENT) continue;
        if (!file_) sys::throw_errno(path_);

        const Turn turn(file_);
        // The last tenant may have removed it while this one waited.
        if (!is_still_at(path_, file_)) continue;
        if (!is_only_tenant(file_) || ::lseek(file_.get(), 0, SEEK_END) == 0) {
            set_lock(file_, Lock::presence, F_RDLCK);
            return;
        }
        // It lists names, and nobody holds it: its last tenant was killed.
        remove_drafts(folder);
        if (::unlink(path_.c_str()) < 0) sys::throw_errno(path_);
    }
}

OutDirLock::~OutDirLock() {
    const Turn turn(file_);
    if (is_only_tenant(file_) && is_still_at(path_, file_)) ::unlink(path_.c_str());
    // Closing is not enough, since a forked worker may have the descriptor too.
    set_lock(file_, Lock::presence, F_UNLCK);
}

void OutDirLock::alone(const std::function<void()>& work) {
    const Turn turn(file_);
    for (std::array<char, 4096> piece;;) {
        const auto count = ::pread(file_.get(), piece.data(), piece.size(), read_);
        const std::string_view text(piece.data(), std::max<ssize_t>(count, 0));
        if (text.find('\n') == text.npos) break;
        for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != text.npos; at = end + 1) {
            taken_.emplace(text.substr(at, end - at));
            read_ += static_cast<off_t>(end + 1 - at);
        }
    }
    work();
}

void OutDirLock::take(const std::string& name) {
    if (is_taken(name)) return;
    // Not at the end, where a full disk may have left part of a line.
    ::lseek(file_.get(), read_, SEEK_SET);
    sys::write_all(file_.get(), name + '\n', path_);
    read_ += std::ssize(name) + 1;
    taken_.insert(name);
}

}  // namespace faultrun::report
