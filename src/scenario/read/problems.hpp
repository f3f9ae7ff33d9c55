// Located mistakes: collecting them, suggesting remedies, and printing them as a compiler would.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::scenario {

/// Thrown to give up on one value. Without a message, it follows from a problem already reported.
struct Problem {
    std::size_t offset = 0;  ///< In bytes, into the source.
    std::string message;
    std::string hint;
};

/// The problems of one source.
class Problems {
public:
    /// `source` must outlive this.
    Problems(std::string name, std::string_view source);

    std::string_view source() const { return source_; }
    std::size_t line_of(std::size_t offset) const;

    /// Drops repeats. Throws Mistake once there are too many to read.
    void add(Problem problem);
    /// Adds a problem after which reading cannot go on, and throws Mistake.
    [[noreturn]] void stop(Problem problem);
    /// Throws Mistake if there are any.
    void raise() const;

    /// Runs `action`, and adds the Problem that it throws, if any.
    template <typename Action>
    bool attempt(Action&& action) {
        try {
            action();
            return true;
        } catch (const Problem& problem) {
            add(problem);
            return false;
        }
    }

    /// There must be one.
    const Problem& first() const { return problems_.front(); }
    /// How many were added, repeats included.
    std::size_t count() const { return count_; }
    /// From now on, any problem at a place that already has one is a repeat.
    void next_combination() { settled_ = problems_.size(); }

private:
    std::string render() const;

    std::string name_;
    std::string_view source_;
    std::vector<Problem> problems_;
    std::size_t settled_ = 0;
    std::size_t count_ = 0;
};

/// In single quotes, and shortened if it is long.
std::string quote(std::string_view text);

/// The candidate that `word` is likely a misspelling of, or nothing.
std::string closest(std::string_view word, const std::vector<std::string>& candidates);

/// "did you mean 'x'?" if a candidate is close, else `otherwise`.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates,
                    const std::string& otherwise);

/// "a, b or c".
std::string alternatives(const std::vector<std::string>& words);

}  // namespace faultrun::scenario
