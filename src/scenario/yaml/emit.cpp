// A tree as YAML text that reads well, and reads back the same.

#include <re2/re2.h>
#include <yaml.h>

#include <cereal/external/base64.hpp>
#include <memory>
#include <stdexcept>

#include "scenario/yaml/encoding.hpp"
#include "scenario/yaml/tree.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

const yaml_char_t* bytes_of(const char* text) {
    return reinterpret_cast<const yaml_char_t*>(text);
}

// libyaml takes this as a preference, and adds the quotes that YAML's own syntax needs.
yaml_scalar_style_t scalar_style(const Node& node) {
    // libyaml follows YAML 1.1, in which these are line breaks.
    static const RE2 old_breaks(R"([\x{85}\x{2028}\x{2029}])");
    // Without quotes, these would read as a merge key or be refused as curly quotes.
    static const RE2 misread(R"(^<<$|[\x{2018}-\x{201f}])");
    if (RE2::PartialMatch(node.text, old_breaks)) return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (node.text.find('\n') != sys::npos) return YAML_LITERAL_SCALAR_STYLE;
    const bool quoted = node.quoted || node.is_null() || RE2::PartialMatch(node.text, misread);
    return quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE;
}

bool fits_one_line(const Node& collection) {
    constexpr std::size_t room = 90;
    std::size_t width = 0;
    for (const Node& child : collection.children) {
        if (!child.is_scalar() || child.text.find('\n') != sys::npos) return false;
        width += child.key.size() + child.text.size() + 2;
    }
    return width <= room;
}

// Returns the node's number in the document.
int add_node(yaml_document_t& document, const Node& node, int depth) {
    if (node.is_scalar()) {
        const bool binary = find_invalid_utf8(node.text) != sys::npos;
        const std::string text =
            binary ? cereal::base64::encode(bytes_of(node.text.data()), node.text.size())
                   : node.text;
        return yaml_document_add_scalar(
            &document, bytes_of(binary ? "tag:yaml.org,2002:binary" : YAML_STR_TAG),
            bytes_of(text.data()), static_cast<int>(text.size()), scalar_style(node));
    }
    // Short lists go on one line, and so do the mappings inside a fault.
    const bool flow = fits_one_line(node) && (node.is_list() || depth > 2);
    const int id =
        node.is_list()
            ? yaml_document_add_sequence(&document, nullptr,
                                         flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_ANY_SEQUENCE_STYLE)
            : yaml_document_add_mapping(&document, nullptr,
                                        flow ? YAML_FLOW_MAPPING_STYLE : YAML_ANY_MAPPING_STYLE);
    for (const Node& child : node.children) {
        const int value = add_node(document, child, depth + 1);
        if (node.is_list()) {
            yaml_document_append_sequence_item(&document, id, value);
        } else {
            const int key = add_node(document, {.text = child.key}, depth + 1);
            yaml_document_append_mapping_pair(&document, id, key, value);
        }
    }
    return id;
}

}  // namespace

std::string emit_yaml(const Node& root) {
    std::string text;
    const auto write = [](void* to, unsigned char* bytes, std::size_t size) {
        static_cast<std::string*>(to)->append(bytes, bytes + size);
        return 1;
    };
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    const std::unique_ptr<yaml_emitter_t, void (*)(yaml_emitter_t*)> cleanup(&emitter,
                                                                             yaml_emitter_delete);
    yaml_emitter_set_output(&emitter, write, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    yaml_document_t document;
    yaml_document_initialize(&document, nullptr, nullptr, nullptr, 1, 1);
    add_node(document, root, 0);
    if (yaml_emitter_dump(&emitter, &document) == 0) throw std::runtime_error("cannot write YAML");
    return text;
}

}  // namespace faultrun::scenario
