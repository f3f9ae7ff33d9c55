#include "sys/file_url.hpp"

#include <charconv>

namespace faultrun::sys {

std::string path_of_url(std::string_view name) {
    constexpr std::string_view scheme = "file://";
    if (!name.starts_with(scheme)) return std::string(name);
    name = name.substr(scheme.size(), name.find_first_of("?#") - scheme.size());
    std::string path;
    for (std::size_t i = 0; i < name.size(); ++i) {
        auto byte = static_cast<unsigned char>(name[i]);
        if (byte == '%' && i + 2 < name.size()) {
            std::from_chars(&name[i + 1], &name[i + 1] + 2, byte, 16);
            i += 2;
        }
        path += static_cast<char>(byte);
    }
    return path;
}

}  // namespace faultrun::sys
