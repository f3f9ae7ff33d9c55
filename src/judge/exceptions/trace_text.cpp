#include "judge/exceptions/trace_text.hpp"

#include <algorithm>
#include <string>

#include "model/frame.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

using sys::contains;
using sys::npos;
using Text = std::string_view;

// Removes ":123" from the end, if it is there.
bool drop_number(Text& text) {
    const std::size_t colon = text.find_last_not_of("0123456789");
    if (colon == npos || text[colon] != ':' || colon + 1 == text.size()) return false;
    text = text.substr(0, colon);
    return true;
}

bool is_class_name(Text text) {
    const auto fits = [](unsigned char c) {
        return c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') ||
               Text("_.$<>").find(static_cast<char>(c)) != npos;
    };
    return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

}  // namespace

Text before(Text text, Text mark) {
    return text.substr(0, text.find(mark));
}

Text after(Text text, Text mark) {
    const std::size_t at = text.find(mark);
    return at == npos ? Text() : text.substr(at + mark.size());
}

bool is_file_line(Text text) {
    return drop_number(text) && !text.empty();
}

Text without_column(Text text) {
    return drop_number(text) && is_file_line(text) ? text : Text();
}

std::optional<Exception> parse_header(const char* language, Text line) {
    const Text type = before(before(line, ":"), " [");
    // Python puts the module's name first, and a module's file may have any name.
    const bool qualified = Text(language) == "Python" && !contains(type, " ");
    if (!is_class_name(qualified ? type.substr(type.rfind('.') + 1) : type)) return std::nullopt;
    return Exception{language, std::string(type), std::string(sys::trim(after(line, ":")))};
}

void note_python_place(Exception& exception, Text file, Text line_number) {
    const auto is_standard = [](Text path) {
        return path.starts_with("<frozen ") ||
               (contains(path, "/lib/python3") && !contains(path, "-packages/"));
    };
    const auto is_own = [&](Text location) {
        const Text path = location.substr(0, location.rfind(':'));
        return !path.empty() && !is_standard(path) && !is_library_file(path) &&
               !is_installed_command(path);
    };
    const std::string place = std::string(file) + ":" + std::string(line_number);
    const std::string outer = exception.location;
    // Two bugs may both end in json/decoder.py.
    const std::string& released = exception.signed_location();
    const bool stays = is_standard(place) && !released.empty() && !is_standard(released);
    exception.location = stays ? released : place;
    exception.released_location.reset();
    if (is_own(outer) && !is_own(exception.location)) exception.relocate(outer);
}

}  // namespace faultrun::judge
