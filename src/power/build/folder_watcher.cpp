#include "power/build/folder_watcher.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "power/record/real_files.hpp"

namespace faultrun::power {

FolderWatcher::FolderWatcher(std::string top)
    : top_(std::move(top)), events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void FolderWatcher::add(const std::string& path) {
    // A store into a mapping makes no event, but its file was opened for writing.
    constexpr std::uint32_t changes = IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_CREATE |
                                      IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW;
    const int watch = ::inotify_add_watch(events_.get(), (top_ + '/' + path).c_str(), changes);
    // A user has only so many watches.
    if (watch < 0) return events_.reset();
    folders_[watch] = path;
}

std::optional<std::set<std::string>> FolderWatcher::take_changes() {
    std::set<std::string> paths;
    bool is_complete = static_cast<bool>(events_);
    std::array<char, 65536> buffer;
    for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
        inotify_event event{};
        for (std::size_t at = 0; at < static_cast<std::size_t>(size);
             at += sizeof event + event.len) {
            std::memcpy(&event, &buffer.at(at), sizeof event);
            is_complete = is_complete && (event.mask & IN_Q_OVERFLOW) == 0;
            if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
            const auto folder = folders_.find(event.wd);
            if (event.len > 0 && folder != folders_.end())
                paths.insert(child_of(folder->second, &buffer.at(at + sizeof event)));
        }
    }
    return is_complete ? std::optional(std::move(paths)) : std::nullopt;
}

}  // namespace faultrun::power
