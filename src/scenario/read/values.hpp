// Numbers, durations, sizes and fixed words, as people write them. Each parser throws a Problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"
#include "sys/time.hpp"

namespace faultrun::scenario {

/// A scalar with its variables filled in.
struct Value {
    std::string text;
    /// The same, but for references to the inherited environment: safe to print.
    std::string shown;
    std::size_t offset = 0;
    /// The scenario's `ports`, which stay in the text as ${NAME}.
    std::span<const std::string> ports;

    /// Trimmed and in lower case.
    std::string word() const;
    /// Throws a Problem that reads "'value' `complaint`".
    [[noreturn]] void reject(std::string_view complaint, std::string hint) const;
    /// Throws a Problem that reads "unknown `what` 'value'".
    [[noreturn]] void unknown(std::string_view what, std::string hint) const;
};

/// Any text but the empty one.
std::string parse_text(const Value& value);
/// The size of the compiled regex, in instructions.
std::size_t check_regex(const Value& value);
std::optional<bool> to_boolean(const Value& value);
bool parse_boolean(const Value& value);
/// Zero or more.
std::uint64_t parse_integer(const Value& value);
/// One or more. `words` are what else the key takes, for the hint.
std::uint64_t parse_count(const Value& value, const std::vector<std::string>& words = {});
std::uint64_t parse_size(const Value& value);
double parse_probability(const Value& value);
Duration parse_duration(const Value& value);
Duration parse_duration_or_forever(const Value& value);
int parse_status(const Value& value);
int parse_signal(const Value& value);
/// Such as "SIGTERM", or the number of a signal that has no name.
std::string signal_text(int signal);
/// The position of the value among `names`, which are names of a `what`.
std::size_t parse_choice(const Value& value, std::string_view what,
                         std::span<const std::string_view> names);

/// Every spelling of every unit, in lower case.
std::vector<std::string> duration_units();
std::vector<std::string> size_units();

/// In the largest unit that keeps it whole: "90s", "250ms", "forever".
std::string exact_text(Duration duration);

/// What one entry of `files` stands for, in order of name. `directory` is the scenario's.
std::vector<CarriedFile> find_files(const Value& entry, const std::string& directory);
/// Whether the entry leaves files out. One that is the name of a file does not.
bool is_exclusion(const Value& entry, const std::string& directory);
/// The glob after its `!`.
std::string parse_exclusion(const Value& entry);
/// Such a glob as one on paths in the run directory. Nothing if it leads out of the scenario's
/// folder, and not to `file`.
std::optional<std::string> exclusion_for(const std::string& glob, const CarriedFile& file,
                                         const std::string& directory);
std::string find_workdir(const Value& value, const std::string& directory);
/// The value of `stdout` or `stderr`.
std::string parse_output_file(const Value& value);

/// The values of the keys that choose calls.
sys::Family parse_family(const Value& value);
int parse_syscall(const Value& value);
/// Adds a stream's name or a descriptor's number.
void add_descriptor(Selector& selector, const Value& value);
/// These give the form that Selector describes.
std::string parse_path(const Value& value);
std::string parse_state_pin(const Value& value);
std::string parse_address(const Value& value);
std::string parse_port(const Value& value);
std::string parse_lineage(const Value& value);
std::string parse_program(const Value& value);
std::string parse_thread(const Value& value);

}  // namespace faultrun::scenario
