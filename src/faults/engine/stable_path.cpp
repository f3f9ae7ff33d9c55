#include "faults/engine/stable_path.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "sys/glob.hpp"

namespace faultrun::faults {

std::string stable_glob(std::string_view path, const std::set<pid_t>& pids,
                        const std::string& host) {
    // A date with its time of day, a time of day, or seconds since 1970 and finer.
    static const re2::RE2 times(
        R"(\d{4}-\d\d-\d\d([-_T ]?\d\d[-_:.]?\d\d([-_:.]?\d\d)?([.,_]\d+)?)?|)"
        R"(20\d\d[01]\d[0-3]\d([-_T]?\d{4,}(\.\d+)?)?|\d\d[-:]\d\d[-:]\d\d(\.\d+)?|1\d{9,}(\.\d+)?)");
    std::string text = sys::glob_escape(path);
    if (const auto at = text.find('.' + host + '.'); at != std::string::npos && !host.empty()) {
        text.replace(at + 1, host.size(), 1, '*');
    }
    re2::RE2::GlobalReplace(&text, times, "*");

    std::string glob;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t digits =
            std::min(text.find_first_not_of("0123456789", at), text.size()) - at;
        const std::string piece = text.substr(at, std::max<std::size_t>(digits, 1));
        const bool is_pid =
            digits > 0 && digits < 8 && piece[0] != '0' && pids.contains(std::stoi(piece));
        glob += is_pid ? "*" : piece;
        at += piece.size();
    }
    return glob;
}

std::string placeholder_name(std::string_view id, std::string_view path) {
    constexpr std::size_t memfd_name_limit = 249;
    return fmt::format("faultrun-lost-{}.{}", id, path).substr(0, memfd_name_limit);
}

std::string_view former_path(std::string_view path) {
    if (!path.starts_with("/memfd:faultrun-lost-")) return path;
    return path.substr(std::min(path.find('/', 1), path.size()));
}

std::string_view relative_to(std::string_view directory, std::string_view path) {
    if (path == directory) return ".";
    const bool inside = path.starts_with(directory) && path[directory.size()] == '/';
    return inside ? path.substr(directory.size() + 1) : path;
}

}  // namespace faultrun::faults
