#include "scenario/yaml/encoding.hpp"

#include <rapidjson/encodedstream.h>

#include <boost/locale/utf.hpp>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <iterator>

#include "sys/text.hpp"

namespace faultrun::scenario {

std::string_view to_utf8(std::string_view bytes, std::string& storage) {
    const char* start = bytes.data();
    if (start == nullptr) return bytes;
    // RapidJSON tells the encoding by the byte order mark or by zero bytes, as YAML prescribes.
    using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    rapidjson::MemoryStream raw(start, bytes.size());
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(raw);
    if (input.GetType() == rapidjson::kUTF8) return bytes;
    struct {
        std::string text;
        void Put(char byte) { text += byte; }
    } output;
    while (raw.Tell() < bytes.size() || input.Peek() != 0) {
        if (!Transcoder::Transcode(input, output)) output.Put('\xff');
    }
    return storage = std::move(output.text);
}

void append_utf8(std::string& text, char32_t code) {
    boost::locale::utf::utf_traits<char>::encode(code, std::back_inserter(text));
}

std::size_t find_invalid_utf8(std::string_view text) {
    for (std::size_t at = 0; at < text.size();) {
        const sys::Character character = sys::first_character(text.substr(at));
        if (!character.valid) return at;
        at += character.length;
    }
    return std::string_view::npos;
}

std::size_t count_characters(std::string_view text) {
    std::size_t count = 0;
    for (; !text.empty(); ++count) text.remove_prefix(sys::first_character(text).length);
    return count;
}

std::size_t skip_characters(std::string_view text, std::size_t count) {
    std::size_t at = 0;
    for (; count > 0 && at < text.size(); --count)
        at += sys::first_character(text.substr(at)).length;
    return at;
}

std::size_t display_width(std::string_view text) {
    // wcwidth goes by the thread's locale, and the process's own must stay as it is.
    static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    auto* const previous = ::uselocale(utf8);
    std::size_t width = 0;
    for (; !text.empty(); text.remove_prefix(sys::first_character(text).length))
        width += std::abs(::wcwidth(static_cast<wchar_t>(sys::first_character(text).code)));
    ::uselocale(previous);
    return width;
}

bool starts_with_curly_quote(std::string_view text) {
    const char32_t code = text.empty() ? 0 : sys::first_character(text).code;
    return code >= 0x2018 && code <= 0x201f;
}

std::string normalise_text(std::string_view bytes) {
    std::string storage;
    std::string_view text = to_utf8(bytes, storage);
    constexpr std::string_view mark = "\ufeff";
    while (text.starts_with(mark)) text.remove_prefix(mark.size());
    return sys::replaced(sys::replaced(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace faultrun::scenario
