// Paths of any length. The kernel takes and shows none beyond PATH_MAX, but files can lie deeper.
#pragma once

#include <optional>
#include <string>

#include "sys/fd.hpp"

namespace faultrun::sys {

/// A spelling of a path that calls accept. It holds while the object lives.
class ShortPath {
public:
    explicit ShortPath(std::string path);
    const std::string& text() const { return text_; }
    const char* c_str() const { return text_.c_str(); }

private:
    Fd folder_;
    std::string text_;
};

/// The text of a link in /proc to an open file or folder, however long that is.
std::optional<std::string> read_proc_link(const std::string& link);

}  // namespace faultrun::sys
