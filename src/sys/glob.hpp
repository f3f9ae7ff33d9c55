// Globs as scenarios write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::sys {

/// `*`, `?` and `[...]` against a whole text, in which `/` is nothing special. A text equal to
/// the pattern matches too, so that odd names need no escapes.
bool glob_matches(std::string_view pattern, std::string_view text);

/// Matches component by component, where `**` stands for any number of components. Returns the
/// shortest leading part of `path` that matches: a folder covers all beneath it.
std::optional<std::string_view> glob_covers(std::string_view pattern, std::string_view path);

/// Whether one of the patterns covers `path`, but not `top`, a folder that holds it.
bool covered_beneath(const std::vector<std::string>& patterns, std::string_view top,
                     std::string_view path);

bool has_wildcard(std::string_view text);

/// A pattern that matches only `text`.
std::string glob_escape(std::string_view text);

}  // namespace faultrun::sys
