// The command line.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "explore/sweep/partition.hpp"

namespace faultrun::cli {

/// Bad usage: exit status 2.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct Arguments {
    enum class Command : std::uint8_t {
        print,
        run,
        inject,
        replay,
        validate,
        calls,
        explore,
        shrink,
        reproduce,
        merge,
        doctor,
        schema
    };
    Command command = Command::run;
    std::string text;  ///< For `print`: the help or the version.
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
    std::vector<std::string> allowed;
    std::string budget;
    std::optional<std::size_t> depth;
    bool everything = false;
};

Arguments parse_arguments(std::vector<std::string> words);

}  // namespace faultrun::cli
