// The command line.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "explore/sweep/partition.hpp"

namespace faultrun::cli {

/// Bad usage: exit status 2.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct Command;

struct Arguments {
    const Command* command = nullptr;
    std::string
        text;  ///< The help or the version, which is printed in place of running the command.
    std::vector<std::string> warnings;
    bool help = false;
    bool version = false;
    std::vector<std::string> paths;
    std::vector<std::string> injections;
    std::vector<std::string> program;
    std::vector<std::string> filters;
    std::string out = "reports";
    std::string timeout;
    std::size_t jobs = 1;
    std::size_t repeat = 1;
    std::optional<std::uint64_t> seed;
    bool json = false;
    bool keep = false;
    explore::Partition partition;

    std::string log;  ///< For `reproduce`.
    std::vector<std::string> files;
    std::vector<std::string> links;
    std::vector<std::string> allowed;
    std::vector<std::string> only;
    std::vector<std::string> skip;
    std::string known;
    bool update_known = false;
    std::string budget;
    std::optional<std::size_t> depth;
    bool everything = false;
};

/// One row of options.cpp. The parser, --help, the completion and the man page all go by it.
struct Option {
    using Read = void (*)(Arguments& arguments, std::string_view option, const std::string& text);
    using Target = std::variant<bool Arguments::*, std::string Arguments::*,
                                std::vector<std::string> Arguments::*, Read>;

    std::string_view names;
    std::string_view value;     ///< What the help calls its value. A flag has none.
    Target target;              ///< An option that fills a list may be given several times.
    std::string_view commands;  ///< Those that it applies to, between spaces, or empty for all.
    std::string_view help;
    char delimiter = 0;

    std::string_view name() const { return names.substr(names.rfind("--")); }
    bool applies_to(std::string_view command) const;
};

std::span<const Option> options();

Arguments parse_arguments(std::vector<std::string> words);

}  // namespace faultrun::cli
