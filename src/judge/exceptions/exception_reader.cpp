#include "judge/exceptions/exception_reader.hpp"

#include <utility>

#include "judge/exceptions/exception_parsers.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

using sys::npos;
using Text = std::string_view;

// Of a longer line, this much is kept at each end: a header may follow a progress bar.
constexpr std::size_t line_end_bytes = 2048;

void drop_middle(std::string& line) {
    if (line.size() > 2 * line_end_bytes)
        line.erase(line_end_bytes, line.size() - 2 * line_end_bytes);
}

void drop_colours(std::string& line) {
    // A hyperlink is an operating system command, which a string terminator ends.
    for (auto at = line.find("\x1b]"); at != npos; at = line.find("\x1b]", at)) {
        const std::size_t end = line.find("\x1b\\", at);
        if (end == npos) break;
        line.erase(at, end + 2 - at);
    }
    for (auto at = line.find("\x1b["); at != npos; at = line.find("\x1b[", at)) {
        const std::size_t last = line.find_first_not_of("0123456789;?", at + 2);
        line.erase(at, last == npos ? npos : last - at + 1);
    }
}

}  // namespace

std::vector<Exception> ExceptionReader::feed(Text bytes, const ClassTest& is_users_class) {
    if (!scan_) scan_ = std::make_unique<Scan>();
    scan_->is_users_class = is_users_class;
    while (!bytes.empty()) {
        const Text piece = bytes.substr(0, line_end_bytes);
        const std::size_t end = piece.find('\n');
        line_ += piece.substr(0, end);
        drop_middle(line_);
        bytes.remove_prefix(end == npos ? piece.size() : end + 1);
        if (end != npos) end_line();
    }
    scan_->is_users_class = nullptr;
    return scan_->take();
}

std::optional<std::string> ExceptionReader::take_late_location() {
    return scan_ ? std::exchange(scan_->late_location, std::nullopt) : std::nullopt;
}

std::vector<Exception> ExceptionReader::finish() {
    if (!scan_) return {};
    if (!line_.empty()) end_line();
    scan_->settle();
    return std::exchange(scan_, nullptr)->take();
}

void ExceptionReader::end_line() {
    drop_colours(line_);
    // What a progress bar draws between carriage returns are lines of their own.
    Text rest = line_;
    do {
        const std::size_t end = rest.find('\r');
        scan_->read(rest.substr(0, end), open_exception);
        rest.remove_prefix(end == npos ? rest.size() : end + 1);
    } while (!rest.empty());
    line_.clear();
}

}  // namespace faultrun::judge
