#include "sys/ends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "sys/fd.hpp"

namespace faultrun::sys {

std::string Ends::gap(std::uint64_t left_out) {
    return left_out == 0 ? "" : fmt::format("\n[{} bytes left out]\n", left_out);
}

Ends Ends::of(std::string text) {
    // The gap's line lies in the very middle, with its number just before that.
    const std::size_t open = text.rfind('[', text.size() / 2);
    if (open == std::string::npos || open == 0) return {std::move(text)};
    const std::size_t each = open - 1;
    const std::uint64_t left_out = std::strtoull(&text[open + 1], nullptr, 10);
    const std::string line = gap(left_out);
    if (left_out == 0 || text.size() != 2 * each + line.size() ||
        text.compare(each, line.size(), line) != 0)
        return {std::move(text)};
    return {text.substr(0, each), left_out, text.substr(each + line.size())};
}

void EndsKeeper::add(std::string_view bytes) {
    const std::size_t for_head = std::min(bytes.size(), each_ - kept_.head.size());
    kept_.head += bytes.substr(0, for_head);
    kept_.tail += bytes.substr(for_head);
    // Trimmed only at twice its size, so that each byte is moved once at most.
    if (kept_.tail.size() < 2 * each_) return;
    kept_.left_out += kept_.tail.size() - each_;
    kept_.tail.erase(0, kept_.tail.size() - each_);
}

Ends EndsKeeper::ends() const {
    const std::size_t excess = kept_.tail.size() - std::min(kept_.tail.size(), each_);
    if (kept_.left_out + excess == 0) return {kept_.head + kept_.tail};
    return {kept_.head, kept_.left_out + excess, kept_.tail.substr(excess)};
}

Ends read_ends(const std::filesystem::path& file, std::size_t each) {
    std::string text = read_file(file).value_or("");
    // Only a gap makes it longer than both ends, so no text can pass for one.
    if (text.size() <= 2 * each) return {std::move(text)};
    return {text.substr(0, each), std::stoull(text.substr(text.find('[', each) + 1, 20)),
            text.substr(text.size() - each)};
}

}  // namespace faultrun::sys
