// The keys of a scenario. Each is described, read and written by its one row in keys/.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/fault_traits.hpp"

namespace faultrun::scenario {

/// The kinds of mapping that have fixed keys.
enum class Level : std::uint8_t { scenario, fault, trigger, expect, service, ready };

/// What a key's value is. Any scalar but `shell` may also be written with ${NAME}.
enum class Shape : std::uint8_t {
    text,
    any_text,  ///< Text that may be empty.
    shell,
    command,  ///< A shell string, or a list of text.
    regex,
    boolean,
    integer,
    count,
    nth,
    count_or_forever,
    probability,
    size,
    duration,
    duration_or_forever,
    fault_name,
    family,
    syscall,
    descriptor,
    kind,
    signal,
    target,
    outcome,
    status,
    status_or_signal,
    phase,
    disk_model,
    direction,
    unread,
    clock,
    port,
    variable_name,
    variables,
    matrix,
    fault,
    trigger,
    expect,
    services,
    ready,
};

enum class Count : std::uint8_t {
    one,
    optional,  ///< One, or an empty value, which is the same as no key.
    list,      ///< One, or a list that may be empty.
    names,     ///< At least one: a list, or text with commas between them.
};

struct Key {
    std::string_view name;
    Shape shape;
    Count count;
    std::string_view summary;
};

/// In the order in which they are written out.
std::span<const Key> keys(Level level);
/// Takes a name in any case.
const Key* find_key(Level level, std::string_view name);
/// Top-level keys that are for other readers: `$schema`, and `x-...` as a home for anchors.
bool is_foreign_key(std::string_view name);

}  // namespace faultrun::scenario
