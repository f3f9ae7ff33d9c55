// Whole files and folders.
#pragma once

#include <ctime>
#include <filesystem>
#include <functional>
#include <string_view>

namespace faultrun::sys {

/// A new private folder in $TMPDIR, removed with its owner. Its path has no links.
class TempFolder {
public:
    TempFolder();
    /// In `parent`, with a name that starts with `prefix`.
    TempFolder(const std::filesystem::path& parent, std::string_view prefix);
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    const std::filesystem::path& path() const { return path_; }
    void keep() { kept_ = true; }

private:
    std::filesystem::path path_;
    bool kept_ = false;
};

/// Removes what it can, read-only folders too. Follows no link and enters no mount.
void remove_tree(const std::filesystem::path& path) noexcept;

/// Whether `path` lies inside `folder`, going by the text of two normal paths.
bool is_beneath(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Whether a link beneath `top` is relative and leads to something outside, so that it would dangle
/// in a copy.
bool leads_out(const std::filesystem::path& link, const std::filesystem::path& top);

/// Copies a file or a folder's contents, keeping modes and times, but making all of it writable by
/// its owner. A link is followed at the top. Beneath it, a link is copied as a link unless it
/// leads_out. A link that is already at `to` or beneath it is never written through.
/// `skips` is asked about the path of each copy beneath `to`.
using PathTest = std::function<bool(const std::filesystem::path&)>;
void copy_tree(const std::filesystem::path& from, const std::filesystem::path& to,
               const PathTest& skips = {});

/// Makes `to`, which was a copy of `from` at the time `since`, one again. Only what has changed is
/// copied.
void restore_tree(const std::filesystem::path& from, const std::filesystem::path& to,
                  const timespec& since);

/// These two leave the old file or the whole new one, whatever happens.
void replace_file(const std::filesystem::path& path, std::string_view contents);
void replace_with_copy(const std::filesystem::path& path, const std::filesystem::path& from);

}  // namespace faultrun::sys
