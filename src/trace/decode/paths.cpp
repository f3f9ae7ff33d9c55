#include "trace/decode/paths.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sys/fd.hpp"
#include "sys/long_path.hpp"
#include "sys/text.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

namespace {

constexpr int link_limit = 40;  // The kernel's MAXSYMLINKS.

bool is_folder(const std::string& path) {
    struct stat info {};
    return ::stat(sys::ShortPath(path).c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

// Whether it is spelt as a resolved path is.
bool is_plain(std::string_view path) {
    const auto parts = sys::split(path, '/');
    return !path.ends_with('/') && path.find("//") == std::string_view::npos &&
           std::ranges::none_of(parts, [](auto part) { return part == "." || part == ".."; });
}

// One call, where the walk below takes one for each component. False if the kernel cannot say.
bool has_no_links(const std::string& path) {
    const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    const sys::Fd file(
        static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
    return file || errno == ENOENT;
}

// `reachable` is the tracer's way to `path`.
std::optional<LinkText> link_text(const Caller& caller, const std::string& path,
                                  const std::string& reachable) {
    if (path == "/proc/self") return LinkText{std::to_string(caller.pid)};
    if (path == "/proc/thread-self")
        return LinkText{fmt::format("{}/task/{}", caller.pid, caller.tid)};
    if (!path.starts_with("/proc/")) {
        auto text = sys::read_link(sys::ShortPath(reachable).text());
        return text ? std::optional(LinkText{std::move(*text)}) : std::nullopt;
    }
    LinkText link = name_behind(path);
    // "pipe:[12]" names no place, so the link itself stands for the pipe.
    if (link.text.empty() || (link.text.ends_with(']') && !link.text.starts_with('/')))
        return std::nullopt;
    return link;
}

}  // namespace

LinkText name_behind(const std::string& link) {
    std::string text = sys::read_proc_link(link).value_or("");
    if (!text.ends_with(')')) return {std::move(text)};
    std::string bare = sys::without_deleted_mark(text);
    // A file's real name can end as the mark does.
    if (bare == text || describe_path(text).id == describe_path(link).id) return {std::move(text)};
    return {std::move(bare), true};
}

std::string folder_behind(const std::string& link) {
    std::string folder = name_behind(link).text;
    if (folder == "/") folder.clear();
    return folder;
}

ResolvedPath resolve_path(const Caller& caller, std::string_view path, const Lookup& lookup) {
    const auto start = [&] {
        return folder_behind(lookup.dir == AT_FDCWD ? proc::path(caller.tid, "cwd")
                                                    : proc::fd_path(caller.tid, lookup.dir));
    };
    Lazy<std::string> top;
    top.defer([&] { return folder_behind(proc::path(caller.tid, "root")); });
    const auto root = [&] { return lookup.dir_is_root ? start() : *top; };
    // A path that starts at the link to a process's root goes through that process's mounts.
    const auto for_tracer = [&](const std::string& place) {
        if (!lookup.own_mounts || place.starts_with("/proc/") || !place.starts_with(*top + '/'))
            return place;
        return proc::path(caller.tid, "root") + place.substr(top->size());
    };
    std::vector<std::string> to_do;  // The next component is at the back.
    const auto push = [&](std::string_view text) {
        const auto parts = sys::split(text, '/');
        to_do.insert(to_do.end(), parts.rbegin(), parts.rend());
    };

    ResolvedPath result;
    std::string& here = result.path;
    here = path.starts_with('/') ? root() : start();
    if (!lookup.own_mounts && is_plain(path)) {
        const std::string whole = here + (path.starts_with('/') ? "" : "/") + std::string(path);
        if (has_no_links(whole)) return {.path = whole, .for_tracer = whole};
    }
    const bool follow_last = lookup.follow_last || path.ends_with('/');
    push(path);
    bool descended = false;
    for (int links = 0; !to_do.empty();) {
        const std::string name = std::move(to_do.back());
        to_do.pop_back();
        if (name == "." || name == "..") {
            result.via.push_back(here);
            if (name == ".") continue;
            // The kernel gets no further than a name that is not a folder.
            if (descended && !is_folder(for_tracer(here)))
                return {here + "/..", std::move(result.via)};
            descended = false;
            if (here == root()) continue;
            here.resize(std::min(here.rfind('/'), here.size()));
            continue;
        }
        std::string next = fmt::format("{}/{}", here, name);
        const bool follow = (follow_last || !to_do.empty()) && links < link_limit;
        const auto link = follow ? link_text(caller, next, for_tracer(next)) : std::nullopt;
        if (!link) {
            here = std::move(next);
            descended = true;
            continue;
        }
        ++links;
        descended = false;
        if (link->unlinked && to_do.empty()) {
            result.via.push_back(next);
            return {link->text, std::move(result.via), next, true};
        }
        if (link->text.starts_with('/')) here = next.starts_with("/proc/") ? "" : root();
        result.via.push_back(std::move(next));
        push(link->text);
    }
    if (here.empty()) here = "/";
    result.for_tracer = for_tracer(here);
    return result;
}

}  // namespace faultrun::trace
