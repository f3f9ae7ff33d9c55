// YAML text as a list of events, from libfyaml.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::scenario {

/// Offsets are in bytes, into the text.
struct YamlEvent {
    enum class Type : std::uint8_t { document, scalar, alias, list, map, end };

    Type type = Type::scalar;
    /// Of its anchor or tag, if it has one. An event with no text is where the last one ended.
    std::size_t offset = 0;
    std::size_t end = 0;
    std::string text;    ///< A scalar's value, or the name in an alias.
    std::string anchor;  ///< Empty for none, as is the tag.
    std::string tag;
    bool plain = true;  ///< Neither in quotes nor a block of lines.
};

struct YamlError {
    std::size_t offset = 0;
    std::string message;  ///< In the parser's words.
};

struct YamlEvents {
    std::vector<YamlEvent> events;  ///< Those before the error, if there is one.
    std::optional<YamlError> error;
};

/// Reads YAML 1.2, and so JSON. It also takes what other readers commonly do: `[cat, -]`, `\'` in
/// double quotes, a comment right after a quote or bracket, and any indentation inside those.
/// A byte that is not UTF-8 is read as a letter. More than `most` events are an error.
YamlEvents read_yaml_events(std::string_view text, std::size_t most);

/// `body` is what stands between the two quotes.
std::string quoted_text(std::string_view body, char quote);

/// `rest` begins at the `|` or `>`, and may go on past the block. `parent_indent` is the column of
/// the keys or dashes that it belongs to.
std::string block_text(std::string_view rest, std::size_t parent_indent);

}  // namespace faultrun::scenario
