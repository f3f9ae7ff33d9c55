#include "scenario/yaml/yaml_events.hpp"

#include <libfyaml.h>

#include <algorithm>
#include <memory>
#include <new>

#include "scenario/yaml/encoding.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

using sys::npos;
using Type = YamlEvent::Type;

// Each correction costs one more reading of the text, so there is a limit on the bytes read again.
constexpr std::size_t correction_budget = 1 << 20;

std::string text_of(fy_token* token) {
    std::size_t size = 0;
    const char* text = token != nullptr ? fy_token_get_text(token, &size) : nullptr;
    return text != nullptr ? std::string(text, size) : "";
}

std::optional<Type> type_of(const fy_event& event) {
    switch (event.type) {
        case FYET_DOCUMENT_START: return Type::document;
        case FYET_SCALAR: return Type::scalar;
        case FYET_ALIAS: return Type::alias;
        case FYET_SEQUENCE_START: return Type::list;
        case FYET_MAPPING_START: return Type::map;
        case FYET_SEQUENCE_END:
        case FYET_MAPPING_END: return Type::end;
        default: return std::nullopt;
    }
}

// The `|` or `>` that comes next, outside comments.
std::size_t find_block_header(std::string_view text, std::size_t from) {
    std::size_t at = text.find_first_of("|>#", from);
    while (at != npos && text[at] == '#') at = text.find_first_of("|>#", text.find('\n', at));
    return std::min(at, text.size());
}

// libfyaml's marks leave out a token's indicator: the quote, or the `*`, `&`, `|` or `>`.
// `indent` is the column of the collection that the event is in.
YamlEvent convert(fy_event& from, Type type, std::string_view text, std::size_t last_end,
                  std::size_t indent) {
    const fy_mark* start = fy_event_start_mark(&from);
    const fy_mark* end = fy_event_end_mark(&from);
    YamlEvent event{.type = type,
                    .offset = start != nullptr ? start->input_pos : last_end,
                    .end = end != nullptr ? end->input_pos : last_end};
    if (type == Type::alias) {
        event.text = text_of(from.alias.anchor);
        --event.offset;
        return event;
    }
    std::size_t properties = npos;
    if (fy_token* anchor = fy_event_get_anchor_token(&from)) {
        event.anchor = text_of(anchor);
        properties = fy_token_start_mark(anchor)->input_pos - 1;
        last_end = fy_token_end_mark(anchor)->input_pos;
    }
    if (fy_token* tag = fy_event_get_tag_token(&from)) {
        event.tag = text_of(tag);
        properties = std::min(properties, fy_token_start_mark(tag)->input_pos);
        last_end = std::max(last_end, fy_token_end_mark(tag)->input_pos);
    }
    if (type == Type::scalar && from.scalar.value != nullptr) {
        const fy_scalar_style style = fy_token_scalar_style(from.scalar.value);
        event.plain = style == FYSS_PLAIN;
        if (event.plain) {
            event.text = text_of(from.scalar.value);
        } else if (style == FYSS_LITERAL || style == FYSS_FOLDED) {
            event.offset = find_block_header(text, last_end);
            event.text = block_text(text.substr(event.offset), indent);
        } else {
            event.text = quoted_text(text.substr(event.offset, event.end - event.offset),
                                     style == FYSS_SINGLE_QUOTED ? '\'' : '"');
            --event.offset;
        }
    }
    if (properties != npos) event.offset = properties;
    event.end = std::max(event.end, last_end);
    return event;
}

YamlEvents parse(std::string_view text, std::size_t most) {
    fy_diag_cfg silent{};
    fy_diag_cfg_default(&silent);
    silent.fp = nullptr;
    const std::unique_ptr<fy_diag, decltype(&fy_diag_destroy)> errors(fy_diag_create(&silent),
                                                                      fy_diag_destroy);
    if (!errors) throw std::bad_alloc();
    fy_diag_set_collect_errors(errors.get(), true);
    fy_parse_cfg options{};
    options.flags = static_cast<fy_parse_cfg_flags>(
        FYPCF_QUIET | FYPCF_DEFAULT_VERSION_1_2 | FYPCF_JSON_NONE | FYPCF_SLOPPY_FLOW_INDENTATION);
    options.diag = errors.get();
    const std::unique_ptr<fy_parser, decltype(&fy_parser_destroy)> parser(
        fy_parser_create(&options), fy_parser_destroy);
    if (!parser || fy_parser_set_string(parser.get(), text.data(), text.size()) != 0)
        throw std::bad_alloc();

    YamlEvents read;
    std::size_t last_end = 0;
    std::vector<std::size_t> indents{0};
    const auto release = [&](fy_event* event) { fy_parser_event_free(parser.get(), event); };
    while (read.events.size() <= most) {
        const std::unique_ptr<fy_event, decltype(release)> event(fy_parser_parse(parser.get()),
                                                                 release);
        if (!event) break;
        if (event->type == FYET_STREAM_END) return read;
        const auto type = type_of(*event);
        if (!type) continue;
        last_end =
            read.events.emplace_back(convert(*event, *type, text, last_end, indents.back())).end;
        if (type == Type::end) indents.pop_back();
        if (type == Type::list || type == Type::map) {
            const fy_mark* start = fy_event_start_mark(event.get());
            indents.push_back(start != nullptr ? start->column : indents.back());
        }
    }
    read.error = {last_end, "it cannot be read beyond this point"};
    void* position = nullptr;
    if (const fy_diag_error* error = fy_diag_errors_iterate(errors.get(), &position)) {
        const fy_mark* mark = fy_token_start_mark(error->fyt);
        read.error = {mark != nullptr ? mark->input_pos : last_end, error->msg};
    }
    return read;
}

// `length` bytes at `offset` give way to `text`.
struct Correction {
    std::size_t offset;
    std::size_t length;
    std::string_view text;

    std::size_t undo(std::size_t place) const {
        if (place <= offset) return place;
        return place < offset + text.size() ? offset : place - text.size() + length;
    }
};

// For an error whose meaning is in no doubt.
std::optional<Correction> correction_for(const YamlError& error, std::string_view text) {
    const std::size_t offset = error.offset;
    const std::size_t line = text.substr(0, offset).rfind('\n') + 1;
    // A tab that continues a quoted text, and one that is all of the last line.
    if (error.message == "invalid tab used as indentation") return Correction{line, 0, " "};
    if (text.find_first_not_of(" \t", line) == npos && line < text.size())
        return Correction{text.size(), 0, "\n"};
    const std::string_view rest = text.substr(std::min(offset, text.size()), 2);
    if (rest == "-," || rest == "-]" || rest == "-}") return Correction{offset, 1, "'-'"};
    if (rest == "\\'") return Correction{offset, 1, ""};
    if (rest.starts_with('#') && text.substr(0, offset).find_last_of(" \t\n") + 1 != offset)
        return Correction{offset, 0, " "};
    // libfyaml refuses a last item that is empty, if its dash is not indented. An anchor fills it.
    const std::size_t last = text.substr(0, line).find_last_not_of(" \t\n");
    if (error.message == "did not find expected node content" && last != npos && text[last] == '-')
        return Correction{last + 1, 0, " &-"};
    return std::nullopt;
}

}  // namespace

YamlEvents read_yaml_events(std::string_view text, std::size_t most) {
    std::string corrected(text);
    // libfyaml takes such a byte in a comment for the end of the text.
    for (std::size_t at = 0, next = 0; (next = find_invalid_utf8(text.substr(at))) != npos;
         at += next + 1)
        corrected[at + next] = 'x';

    std::vector<Correction> corrections;
    YamlEvents read = parse(corrected, most);
    while (read.error && corrections.size() * text.size() < correction_budget) {
        const auto correction = correction_for(*read.error, corrected);
        if (!correction) break;
        corrected.replace(correction->offset, correction->length, correction->text);
        corrections.push_back(*correction);
        read = parse(corrected, most);
    }
    const auto restore = [&](std::size_t& place) {
        for (auto it = corrections.rbegin(); it != corrections.rend(); ++it)
            place = it->undo(place);
        place = std::min(place, text.size());
    };
    for (YamlEvent& event : read.events) {
        restore(event.offset);
        restore(event.end);
    }
    if (read.error) restore(read.error->offset);
    return read;
}

}  // namespace faultrun::scenario
