// Recognising exceptions and panics in what a program writes to stderr.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::judge {

struct Exception {
    /// What the trace shows of whether the program could go on.
    enum class Fate : std::uint8_t {
        unknown,
        /// It reached the outermost frame of a Python program, which may still have caught it.
        outermost,
        /// Nothing caught it, or nothing can: the same goes for a sanitizer's report.
        fatal,
        /// The runtime says that it goes on as if nothing had happened.
        ignored,
    };

    std::string language;  ///< "C++", "Python", "Node", "Rust", "Java" or "Go".
    /// "OSError", "std::runtime_error". Where there is no class: "panic", "fatal error",
    /// "terminate", "thrown value", or the name of a signal or a sanitizer.
    std::string type;
    std::string message;  ///< Its first line. May be any bytes.
    /// "file:line" of the innermost frame, outside Python's own library where there is a choice.
    std::string location;
    std::string thread_name;  ///< If the trace names one.
    Fate fate = Fate::unknown;
    /// The exit status that its runtime gives if it ends the program, or 0 if that is not known.
    int fatal_status = 0;
    int signal = 0;  ///< The fatal signal that the runtime caught and reports, if any.

    bool operator==(const Exception&) const = default;
};

/// Reads one thread's stderr, in bounded memory. It takes only a runtime's own wording or a stack
/// trace for an exception, never a bare "Error: ...". A trace that the program printed itself
/// counts.
///
/// Each link of a Python chain is one exception, the one that ended the program last. A Python
/// group is one, and so is a Java or Node exception with its causes.
class ExceptionReader {
public:
    ExceptionReader();
    ExceptionReader(ExceptionReader&& other) noexcept;
    ExceptionReader& operator=(ExceptionReader&& other) noexcept;
    ~ExceptionReader();

    /// The exceptions that `bytes` complete. How the stream is cut into pieces makes no difference.
    std::vector<Exception> feed(std::string_view bytes);

    /// What is still held back at the end of the stream. The reader then starts afresh.
    std::vector<Exception> finish();

private:
    class Lines;
    std::unique_ptr<Lines> lines_;  ///< Made at the first byte: most threads never write any.
};

}  // namespace faultrun::judge
