// A file as one string, for RE2, which cannot search a stream.
#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <string_view>

#include "sys/fd.hpp"

namespace faultrun::sys {

class MappedFile {
public:
    explicit MappedFile(int fd) {
        struct stat info {};
        if (::fstat(fd, &info) < 0) throw_errno("fstat");
        if (info.st_size == 0) return;
        const void* start = ::mmap(nullptr, info.st_size, PROT_READ, MAP_SHARED, fd, 0);
        if (start == MAP_FAILED) throw_errno("cannot map the program's output");
        text_ = {static_cast<const char*>(start), static_cast<std::size_t>(info.st_size)};
    }
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile() {
        if (!text_.empty()) ::munmap(const_cast<char*>(text_.data()), text_.size());
    }

    std::string_view text() const { return text_; }

private:
    std::string_view text_ = "";  // NOLINT(readability-redundant-string-init): not null.
};

}  // namespace faultrun::sys
