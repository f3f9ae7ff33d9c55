// Recognising exceptions and panics in what a program writes to stderr.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "judge/exceptions/parser_state.hpp"

namespace faultrun::judge {

/// Reads one thread's stderr, in bounded memory. It takes only a runtime's own wording or a stack
/// trace for an exception, never a bare "Error: ...". A trace that the program printed itself
/// counts.
///
/// Each link of a Python chain is one exception, the one that ended the program last. A Python
/// group is one, and so is a Java or Node exception with its causes.
class ExceptionReader {
public:
    /// The exceptions that `bytes` complete. How the stream is cut into pieces makes no difference.
    /// Without `is_users_class`, every Java class outside the JDK is taken for the user's.
    std::vector<Exception> feed(std::string_view bytes, const ClassTest& is_users_class = {});

    /// A Java trace has no end mark, so it is complete at its first line of source. If the last
    /// `feed` found the user's frame of an exception that an earlier one gave, this is its place.
    std::optional<std::string> take_late_location();

    /// What is still held back at the end of the stream. The reader then starts afresh.
    std::vector<Exception> finish();

private:
    void end_line();

    std::string line_;
    std::unique_ptr<Scan> scan_;  ///< Made at the first byte: most threads never write any.
};

}  // namespace faultrun::judge
