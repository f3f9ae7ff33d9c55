#include "scenario/read/problems.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scenario/load.hpp"
#include "scenario/read/limits.hpp"
#include "scenario/yaml/encoding.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

// How many characters of a long line are shown on each side of the caret.
constexpr std::size_t context = 80;

std::string visible(std::string_view text) {
    std::string spaced(text);
    std::replace(spaced.begin(), spaced.end(), '\t', ' ');
    return sys::printable(spaced);
}

std::string shortened(std::string_view text, std::size_t characters) {
    const std::size_t end = skip_characters(text, characters);
    return std::string(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

}  // namespace

Problems::Problems(std::string name, std::string_view source)
    : name_(std::move(name)), source_(source) {}

std::size_t Problems::line_of(std::size_t offset) const {
    const std::string_view before = source_.substr(0, offset);
    return 1 + std::count(before.begin(), before.end(), '\n');
}

void Problems::add(Problem problem) {
    ++count_;
    if (problem.message.empty()) return;
    problem.offset = std::min(problem.offset, source_.size());
    for (std::size_t i = 0; i < problems_.size(); ++i) {
        const bool same_place = problems_[i].offset == problem.offset;
        if (same_place && (i < settled_ || problems_[i].message == problem.message)) return;
    }
    if (problems_.size() == limits::mistakes) {
        throw Mistake(fmt::format("{}\n{}: stopped after {} mistakes", render(),
                                  sys::printable(name_), limits::mistakes));
    }
    problems_.push_back(std::move(problem));
}

void Problems::stop(Problem problem) {
    settled_ = 0;
    add(std::move(problem));
    throw Mistake(render());
}

void Problems::raise() const {
    if (!problems_.empty()) throw Mistake(render());
}

std::string Problems::render() const {
    std::vector<Problem> sorted = problems_;
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const Problem& a, const Problem& b) { return a.offset < b.offset; });
    std::string text;
    for (const Problem& problem : sorted) {
        std::string_view before = source_.substr(0, problem.offset);
        before.remove_prefix(before.rfind('\n') + 1);
        std::string_view after = source_.substr(problem.offset);
        after = after.substr(0, after.find('\n'));

        const std::size_t column = count_characters(before);
        const std::size_t cut = column > context ? skip_characters(before, column - context) : 0;
        const std::string left = (cut > 0 ? "..." : "") + visible(before.substr(cut));
        const std::size_t line = line_of(problem.offset);
        const std::string margin = fmt::format("{:5}", line);

        if (!text.empty()) text += '\n';
        text += fmt::format("{}:{}:{}: {}\n", sys::printable(name_), line, column + 1,
                            sys::printable(problem.message));
        text += fmt::format("{} | {}{}\n", margin, left, visible(shortened(after, context)));
        text += fmt::format("{:{}} | {:>{}}", "", margin.size(), "^", display_width(left) + 1);
        if (!problem.hint.empty()) text += " " + sys::printable(problem.hint);
    }
    return text;
}

std::string quote(std::string_view text) {
    return "'" + shortened(text, context) + "'";
}

std::string closest(std::string_view word, const std::vector<std::string>& candidates) {
    if (word.size() > context) return {};
    const std::string wanted = sys::lower(word);
    std::size_t least = std::clamp<std::size_t>(wanted.size() / 3, 1, 3) + 1;
    std::string best;
    for (const std::string& candidate : candidates) {
        if (candidate.size() > 2 * context) continue;
        const std::size_t distance = sys::edit_distance(wanted, sys::lower(candidate));
        // Any one letter is a single change away from any other.
        if (distance < least && distance < wanted.size()) {
            least = distance;
            best = candidate;
        }
    }
    return best;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates,
                    const std::string& otherwise) {
    const std::string best = closest(word, candidates);
    return best.empty() ? otherwise : fmt::format("did you mean {}?", quote(best));
}

std::string alternatives(const std::vector<std::string>& words) {
    std::string text;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
        text += words[i];
    }
    return text;
}

}  // namespace faultrun::scenario
