// Four ways to leave out the part of a name that changes from run to run. They cannot be one rule:
// signatures are made from the first two and must stay as they are, and the globs must match files.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <string_view>

namespace faultrun::inline model {

/// For signatures: the base name, with `#` for each word that has a digit or looks random, as
/// mkstemp's do. It leaves out too much rather than give one bug two signatures.
std::string name_shape(std::string_view path);

/// For comparing messages: the line with `#` for each decimal or hexadecimal number.
std::string line_shape(std::string_view line);

/// For selecting the same file in a replay: a glob with `*` for each number that is one of `pids`
/// or looks like a time, and for the host's name between dots. Other numbers tell files apart.
std::string stable_glob(std::string_view path, const std::set<pid_t>& pids,
                        const std::string& host);

/// For treating a series of files as one: the glob with `*` for every number.
std::string without_numbers(std::string_view glob);

}  // namespace faultrun::inline model
