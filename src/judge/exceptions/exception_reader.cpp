#include "judge/exceptions/exception_reader.hpp"

#include <utility>

#include "judge/exceptions/exception_parsers.hpp"
#include "judge/exceptions/parser_state.hpp"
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

class ExceptionReader::Lines {
public:
    std::vector<Exception> feed(Text bytes) {
        while (!bytes.empty()) {
            const Text piece = bytes.substr(0, line_end_bytes);
            const std::size_t end = piece.find('\n');
            line_ += piece.substr(0, end);
            drop_middle(line_);
            bytes.remove_prefix(end == npos ? piece.size() : end + 1);
            if (end != npos) end_line();
        }
        return scan_.take();
    }

    std::vector<Exception> finish() {
        if (!line_.empty()) end_line();
        scan_.settle();
        return scan_.take();
    }

private:
    void end_line() {
        drop_colours(line_);
        // What a progress bar draws between carriage returns are lines of their own.
        Text rest = line_;
        do {
            const std::size_t end = rest.find('\r');
            scan_.read(rest.substr(0, end), open_exception);
            rest.remove_prefix(end == npos ? rest.size() : end + 1);
        } while (!rest.empty());
        line_.clear();
    }

    std::string line_;
    Scan scan_;
};

ExceptionReader::ExceptionReader() = default;
ExceptionReader::ExceptionReader(ExceptionReader&& other) noexcept = default;
ExceptionReader& ExceptionReader::operator=(ExceptionReader&& other) noexcept = default;
ExceptionReader::~ExceptionReader() = default;

std::vector<Exception> ExceptionReader::feed(std::string_view bytes) {
    if (!lines_) lines_ = std::make_unique<Lines>();
    return lines_->feed(bytes);
}

std::vector<Exception> ExceptionReader::finish() {
    const std::unique_ptr<Lines> lines = std::move(lines_);
    return lines ? lines->finish() : std::vector<Exception>();
}

}  // namespace faultrun::judge
