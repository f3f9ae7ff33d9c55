// How languages and libraries word the call that failed, and the failures that have no one errno.

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "explore/reproduce/log.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

struct SymptomWording {
    Symptom symptom;
    int error;  // The errno behind it, or 0.
    sys::Family call;
    const char* regex;
};

// The first that matches counts.
// clang-format off
constexpr std::array<SymptomWording, 5> symptom_wordings{{
    {Symptom::no_thread, EAGAIN, sys::Family::thread,
     "can't start new thread|unable to create (?:new )?native thread|failed to (?:spawn|start) thread|"
     "failed to create new OS thread|pthread_create(?:\\(\\))?:? fail|thread constructor failed|"
     "can't create thread|thread creation failed|uv_thread_create|ERR_WORKER_INIT_FAILED"},
    {Symptom::no_process, EAGAIN, sys::Family::spawn,
     "fork: retry|cannot fork|fork: resource temp|fork/exec \\S+ resource temp|spawn \\S* ?EAGAIN|"
     "cannot run program \\S+ error=11"},
    {Symptom::closed_connection, 0, sys::Family::none,
     "socket hang up|remote end closed connection|RemoteDisconnected|ServerDisconnected|IncompleteRead|"
     "connection (?:was |is )?closed|closed the connection|closed by (?:peer|remote|server)|"
     "other side closed|premature (?:close|EOF)|NoHttpResponseException|empty reply from server|"
     "unexpected end of (?:file from server|stream on)|EOF occurred in violation|https?://\\S+ (?:unexpected )?EOF"},
    {Symptom::cut_file, 0, sys::Family::none,
     "ran out of input|data was truncated|failed finding central directory|not a zip file|"
     "unexpected end of (?:file|input|JSON input|ZLIB|archive|data|stream)|unexpected ?EOF|EOFException|"
     "EOF while parsing|failed to fill whole buffer|ended before the end-of-stream|"
     "expecting value: line 1 column 1|unterminated string|(?:truncated|short) (?:file|read)|"
     "file is truncated|premature end of (?:file|JPEG)|END header not found|disk image is malformed"},
    {Symptom::timeout, ETIMEDOUT, sys::Family::none,
     "timed ?out|Timeout(?:Error|Exception|Expired)|(?:Read|Connect)Timeout|i/o timeout|"
     "deadline ?exceeded|socket\\.timeout|timeout (?:exceeded|expired|reached|of \\d)"},
}};

constexpr std::array<std::pair<sys::Family, const char*>, 11> call_wordings{{
    {sys::Family::shutdown, "shutdown(?:Output)?"},
    {sys::Family::accept, "accept4?"},
    {sys::Family::connect, "connect|dial"},
    {sys::Family::write, "p?writev?|writing|flush|send(?:all|to|msg|file)?"},
    {sys::Family::read, "p?read(?:v|into|line)?|reading|recv(?:from|msg)?"},
    {sys::Family::open, "f?open(?:at|ing)?"},
    {sys::Family::sync, "f(?:data)?sync"},
    {sys::Family::rename, "rename|os\\.replace"},
    {sys::Family::mkdir, "mkdir|makedirs"},
    {sys::Family::list, "(?:list|scan|read)dir"},
    {sys::Family::spawn, "v?fork|spawn"},
}};
// clang-format on

bool has_words(std::string_view text, const std::string& regex) {
    return re2::RE2::PartialMatch({text.data(), text.size()},
                                  re2::RE2("(?i)" + regex, re2::RE2::Latin1));
}

}  // namespace

std::string symptom_words() {
    std::string regex;
    for (const SymptomWording& it : symptom_wordings)
        regex += std::string(regex.empty() ? "" : "|") + it.regex;
    return "(?i:" + regex + ')';
}

// The call's name is the one nearest to the error: in its message, or in the innermost frame.
void find_call(std::string_view flat, std::size_t at, Clues& clues) {
    constexpr std::size_t before = 200;
    constexpr std::size_t after = 130;
    const std::size_t begin = at - std::min(at, before);
    const std::string_view nearby = flat.substr(begin, at - begin + after);
    std::size_t nearest = flat.size();
    for (const auto& [family, words] : call_wordings) {
        const re2::RE2 name(std::string("(?:^|[^A-Za-z/-])(") + words + ")(?:[^a-z./-]|$)",
                            re2::RE2::Latin1);
        re2::StringPiece rest(nearby.data(), nearby.size());
        for (re2::StringPiece word; re2::RE2::FindAndConsume(&rest, name, &word);) {
            const auto place = static_cast<std::size_t>(word.data() - flat.data());
            // What follows the last line of a Python traceback belongs to the next message.
            if (place > at && clues.frames_outermost_first) continue;
            const std::size_t distance = place > at ? place - at : at - place;
            if (distance >= nearest) continue;
            nearest = distance;
            clues.call = family;
        }
    }
    using enum sys::Family;
    clues.on_socket =
        sys::contains(std::array{shutdown, accept, connect}, clues.call) ||
        has_words(nearby, R"(sock|\btcp\b|\bssl\b|selector_events|node:net|java\.net)");
}

void find_symptom(const std::string& flat, Clues& clues) {
    if (has_words(flat, R"(cancell?ed (?:en|de)queue|(?:en|de)queue operation was cancell?ed)"))
        clues.aftereffect = Aftereffect::cancelled_queue;
    if (clues.error == EPIPE &&
        has_words(flat,
                  R"(multiprocessing[/\\](?:pool|queues)\.py\S* line \d+, in (?:worker|_feed))"))
        clues.aftereffect = Aftereffect::orphaned_worker;
    for (const SymptomWording& it : symptom_wordings) {
        // An errno of another kind says more than these words do.
        if ((clues.error != 0 && clues.error != it.error) || !has_words(flat, it.regex)) continue;
        clues.symptom = it.symptom;
        if (it.call != sys::Family::none) clues.call = it.call;
        if (it.error != 0 && clues.errors.empty()) clues.errors = {clues.error = it.error};
        return;
    }
}

}  // namespace faultrun::explore
