#include "run/steps/line_buffer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "sys/mapped_file.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t memory_limit = 1 << 20;

// A progress bar ends its lines with a carriage return.
constexpr auto ends_line = [](char c) { return c == '\n' || c == '\r'; };

void each_line(std::string_view text, const std::function<void(std::string_view)>& take) {
    while (!text.empty()) {
        const std::size_t length = std::ranges::find_if(text, ends_line) - text.begin();
        take(text.substr(0, length));
        text.remove_prefix(length + 1);
    }
}

}  // namespace

void LineBuffer::add(std::string_view bytes) {
    const auto complete = bytes.rend() - std::find_if(bytes.rbegin(), bytes.rend(), ends_line);
    if (complete > 0) end_ = spilled_ + recent_.size() + complete;
    recent_ += bytes;
    if (recent_.size() > memory_limit) spill();
}

void LineBuffer::spill() {
    if (!file_) {
        file_ = sys::open_file(overflow_, O_RDWR | O_CREAT | O_EXCL);
        ::unlink(overflow_.c_str());
    }
    sys::write_all(file_.get(), recent_,
                   "the program's output to " + overflow_.parent_path().native());
    spilled_ += recent_.size();
    recent_.clear();
}

void LineBuffer::take_lines(const std::function<void(std::string_view)>& take) {
    if (begin_ == end_) return;
    if (!file_) {
        const std::string lines = recent_.substr(0, end_);
        recent_.erase(0, std::exchange(end_, 0));
        return each_line(lines, take);
    }
    spill();
    const std::uint64_t from = std::exchange(begin_, end_);
    const std::uint64_t size = end_ - from;
    const sys::MappedFile spilled(file_.get());
    each_line(spilled.text().substr(from, size), take);
    if (spilled_ - begin_ > memory_limit) return;

    // What is left fits in memory again, so the file can go.
    recent_.insert(0, spilled.text().substr(begin_));
    end_ -= std::exchange(begin_, 0);
    spilled_ = 0;
    file_.reset();
}

}  // namespace faultrun::run
