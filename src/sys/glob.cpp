#include "sys/glob.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "sys/text.hpp"

namespace faultrun::sys {

namespace {
constexpr std::string_view special = "*?[\\";
}

bool has_wildcard(std::string_view text) {
    return text.find_first_of(special) != std::string_view::npos;
}

std::string glob_escape(std::string_view text) {
    std::string pattern;
    for (const char c : text) {
        if (special.find(c) != std::string_view::npos) pattern += '\\';
        pattern += c;
    }
    return pattern;
}

bool glob_matches(std::string_view pattern, std::string_view text) {
    if (pattern == text) return true;
    return has_wildcard(pattern) &&
           ::fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

std::optional<std::string_view> glob_covers(std::string_view pattern, std::string_view path) {
    if (!has_wildcard(pattern)) {
        const bool covered =
            path.starts_with(pattern) && (path.size() == pattern.size() ||
                                          path[pattern.size()] == '/' || pattern.ends_with('/'));
        return covered ? std::optional(path.substr(0, pattern.size())) : std::nullopt;
    }
    // reached[i]: the components so far can be matched by the pattern's first i parts.
    const auto parts = split(pattern, '/');
    std::vector<bool> reached(parts.size() + 1);
    const auto skip_double_stars = [&] {
        for (std::size_t i = 0; i < parts.size(); ++i) {
            if (reached[i] && parts[i] == "**") reached[i + 1] = true;
        }
    };
    reached[0] = true;
    skip_double_stars();
    for (const std::string_view component : split(path, '/')) {
        for (std::size_t i = parts.size(); i-- > 0;) {
            if (parts[i] == "**") continue;
            if (reached[i] && glob_matches(parts[i], component)) reached[i + 1] = true;
            reached[i] = false;
        }
        skip_double_stars();
        if (reached.back()) return path.substr(0, component.end() - path.begin());
    }
    return std::nullopt;
}

bool covered_beneath(const std::vector<std::string>& patterns, std::string_view top,
                     std::string_view path) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return glob_covers(pattern, path) && !glob_covers(pattern, top);
    });
}

}  // namespace faultrun::sys
