#include "run/steps/capture.hpp"

#include <fcntl.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sys/files.hpp"
#include "sys/mapped_file.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;

fs::path whole_file(const fs::path& folder, model::Stream stream) {
    return captured(folder, stream).replace_extension("whole");
}

}  // namespace

fs::path captured(const fs::path& folder, model::Stream stream) {
    return folder / (stream == model::Stream::out ? "stdout.txt" : "stderr.txt");
}

WholeOutput::WholeOutput(const fs::path& folder, model::Stream stream)
    : path_(whole_file(folder, stream)) {
    sys::open_file(path_, O_WRONLY | O_CREAT | O_EXCL);
}

WholeOutput::~WholeOutput() {
    ::unlink(path_.c_str());
}

std::vector<std::string> WholeOutput::lacks(std::vector<std::string> patterns) const {
    const sys::MappedFile file(sys::open_file(path_, O_RDONLY).get());
    std::erase_if(patterns, [text = file.text()](const std::string& pattern) {
        return re2::RE2::PartialMatch({text.data(), text.size()},
                                      re2::RE2("(?m)" + pattern, re2::RE2::Quiet));
    });
    return patterns;
}

Capture::Capture(const fs::path& folder, model::Stream stream) : file_(captured(folder, stream)) {
    if (const fs::path whole = whole_file(folder, stream); fs::exists(whole))
        whole_ = sys::open_file(whole, O_WRONLY);
}

void Capture::add(std::string_view bytes) {
    ends_.add(bytes);
    if (!whole_) return;
    sys::write_all(whole_.get(), bytes, "the program's output to " + file_.parent_path().native());
}

void Capture::add_file(int fd) {
    const auto add_part = [&](off_t from, off_t to) {
        std::array<char, 65536> piece;
        while (from < to) {
            const auto count =
                ::pread(fd, piece.data(), std::min<std::size_t>(piece.size(), to - from), from);
            if (count < 0) sys::throw_errno("cannot read the program's output");
            if (count == 0) return;
            add({piece.data(), static_cast<std::size_t>(count)});
            from += count;
        }
    };
    constexpr off_t each = sys::captured_end_bytes;
    const off_t size = ::lseek(fd, 0, SEEK_END);
    if (whole_ || size <= 2 * each) return add_part(0, size);
    add_part(0, each);
    ends_.skip(size - 2 * each);
    add_part(size - each, size);
}

void Capture::finish() {
    sys::replace_file(file_, ends_.ends().text());
}

}  // namespace faultrun::run
