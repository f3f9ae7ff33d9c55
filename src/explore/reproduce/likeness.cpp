// Whether what a run printed is the failure in a log.

#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "explore/reproduce/log.hpp"
#include "model/name_shapes.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

using re2::RE2;
using re2::StringPiece;

std::set<std::string> words_of(const std::string& line) {
    static const RE2 word("([a-z]{2,})", RE2::Latin1);
    // Folders, random names and numbers differ from machine to machine.
    static const RE2 changing(R"(\S*/|\btmp\w+|\w*\d\w*)", RE2::Latin1);
    std::set<std::string> words;
    std::string lower = sys::lower(line);
    RE2::GlobalReplace(&lower, changing, " ");
    std::string found;
    for (StringPiece rest(lower); RE2::FindAndConsume(&rest, word, &found);) words.insert(found);
    return words;
}

// How well the best pair of messages agree. Either may have a prefix, or a progress bar, in front.
double message_likeness(const Clues& wanted, const Clues& found) {
    constexpr std::size_t telling_words = 4;
    double best = 0;
    for (const std::string& one : wanted.messages) {
        const auto ours = words_of(one);
        for (const std::string& other : found.messages) {
            const auto theirs = words_of(other);
            const auto shared =
                std::ranges::count_if(ours, [&](auto& it) { return theirs.contains(it); });
            const std::size_t size = std::min(ours.size(), std::max(theirs.size(), telling_words));
            if (size > 0)
                best = std::max(best, static_cast<double>(shared) / static_cast<double>(size));
        }
    }
    return best;
}

// The log may be of another version, whose lines have moved: a function alone counts for half.
double frame_likeness(const Clues& wanted, const Clues& found) {
    double sum = 0;
    for (const LoggedFrame& frame : wanted.frames) {
        double best = 0;
        for (const LoggedFrame& other : found.frames) {
            if (other.file != frame.file) continue;
            if (other.line == frame.line) best = 1;
            if (other.function == frame.function) best = std::max(best, 0.5);
        }
        sum += best;
    }
    return sum / static_cast<double>(wanted.frames.size());
}

template <class Item>
bool overlap(const std::vector<Item>& a, const std::vector<Item>& b) {
    return std::ranges::find_first_of(a, b) != a.end();
}

// The line that tells the failure: the first with its errno, or the last with its exception.
const std::string* key_message(const Clues& clues) {
    const auto has_errno = [&](const std::string& line) {
        return clues.error != 0 &&
               (sys::contains(sys::lower(line), sys::lower(std::strerror(clues.error))) ||
                sys::contains(line, sys::errno_name(clues.error)));
    };
    if (const auto found = std::ranges::find_if(clues.messages, has_errno);
        found != clues.messages.end())
        return &*found;
    const auto has_exception = [&](const std::string& line) {
        return !clues.exceptions.empty() && sys::contains(line, clues.exceptions.back());
    };
    const auto last = std::find_if(clues.messages.rbegin(), clues.messages.rend(), has_exception);
    return last != clues.messages.rend() ? &*last
           : clues.messages.empty()      ? nullptr
                                         : &clues.messages.back();
}

// Either may have a prefix, such as a logger's or a progress bar.
bool has_same_message(const Clues& wanted, const Clues& found) {
    constexpr std::size_t telling_words = 4;
    const std::string* key = key_message(wanted);
    if (key == nullptr) return true;
    const auto ours = words_of(*key);
    return std::ranges::any_of(found.messages, [&](const std::string& message) {
        const auto theirs = words_of(message);
        return std::ranges::includes(theirs, ours) ||
               (theirs.size() >= telling_words && std::ranges::includes(ours, theirs));
    });
}

bool has_same_error(const Clues& wanted, const Clues& found) {
    // The class that goes with an errno differs between versions of a language.
    if (wanted.error != 0) return sys::contains(found.errors, wanted.error);
    if (!wanted.exceptions.empty() && !sys::contains(found.exceptions, wanted.exceptions.back()))
        return false;
    if (wanted.messages.empty())
        return !wanted.exceptions.empty() || overlap(wanted.signals, found.signals);
    return has_same_message(wanted, found);
}

// A library of another version has its functions on other lines.
bool has_same_place(const Clues& wanted, const Clues& found) {
    const auto is_found = [&](const LoggedFrame& frame) {
        return std::ranges::any_of(found.frames, [&](const LoggedFrame& other) {
            return other.file == frame.file &&
                   (other.line == frame.line ||
                    (frame.is_library && other.function == frame.function));
        });
    };
    if (!wanted.frames.empty()) return std::ranges::all_of(wanted.frames, is_found);
    const bool same_file = std::ranges::find_first_of(wanted.paths, found.paths, {}, name_shape,
                                                      name_shape) != wanted.paths.end();
    return (wanted.paths.empty() || same_file) && has_same_message(wanted, found);
}

}  // namespace

double likeness(const Clues& wanted, const Clues& found) {
    constexpr double same_message = 0.8;
    if (!wanted.errors.empty()) {
        if (!overlap(wanted.errors, found.errors)) return 0;
    } else if (!wanted.exceptions.empty()) {
        if (!overlap(wanted.exceptions, found.exceptions)) return 0;
    } else if (wanted.messages.empty()) {
        return overlap(wanted.signals, found.signals) ? 1 : 0;
    } else if (message_likeness(wanted, found) < same_message) {
        return 0;
    }
    if (!wanted.frames.empty()) return frame_likeness(wanted, found);
    // With no frames, the words around the error are all that tells its place.
    return wanted.messages.empty() ? 1 : std::max(0.5, message_likeness(wanted, found));
}

Mismatch mismatch_of(const Clues& wanted, const Clues& found, bool is_hung) {
    if (!has_same_error(wanted, found)) return Mismatch::error;
    // The same frames, or the same words, leave no room for another call.
    const bool same_place = has_same_place(wanted, found);
    const bool calls_differ = wanted.call != sys::Family::none && found.call != sys::Family::none &&
                              wanted.error == found.error && wanted.call != found.call;
    if (!same_place) return calls_differ ? Mismatch::call : Mismatch::place;
    const bool is_milder = (wanted.floods && !found.floods) || (wanted.hangs && !is_hung);
    return is_milder ? Mismatch::consequence : Mismatch::none;
}

}  // namespace faultrun::explore
