#include "explore/reproduce/errno_causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "model/fault_traits.hpp"
#include "scenario/load.hpp"
#include "scenario/write.hpp"
#include "story/search.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::explore {

namespace {

using sys::Family;

struct ErrnoCauses {
    int error;
    // The candidates that give the error, the most typical first. A signal may have any target.
    std::vector<Effect> effects;
    // The calls on files, or on sockets, that may simply return it.
    std::vector<Family> on_files;
    std::vector<Family> on_sockets;
};

const std::vector<ErrnoCauses>& known_errors() {
    using F = Family;
    // clang-format off
    static const std::vector<ErrnoCauses> rows{
        {ENOTCONN, {MountLost{}, PeerReset{}}},
        {ECONNABORTED, {}, {F::read, F::write, F::open}, {F::accept}},
        {EPIPE, {ReaderGone{}, kill_reader, PeerClosed{}, PeerReset{}, ServiceDown{}, Cancel{SIGKILL}}},
        {ENOSPC, {DiskFull{}}, {F::open, F::write, F::mkdir, F::sync}},
        {EDQUOT, {}, {F::write, F::sync}},
        {EFBIG, {}, {F::write}},
        {EIO, {Errno{EIO}}, {F::open}},
        {ESTALE, {StaleHandle{}}, {F::read, F::write, F::open}},
        {EROFS, {}, {F::open, F::write, F::mkdir, F::rename}},
        {ECONNRESET, {PeerReset{}, PeerClosed{}, ServiceDown{}, Cancel{SIGKILL}, kill_reader}},
        {ECONNREFUSED, {Errno{ECONNREFUSED}, ServiceDown{}, PeerDown{}}},
        {EAGAIN, {Errno{EAGAIN}}, {}, {F::read, F::write}},
        {ETIMEDOUT, {PeerSilent{}, Delay{}}, {}, {F::connect, F::read, F::write}},
        {EINTR, {Errno{EINTR}, Cancel{SIGHUP}, Cancel{SIGUSR1}, Cancel{SIGUSR2}, Cancel{SIGWINCH},
                 Cancel{SIGTERM}, Cancel{SIGINT}}},
        {ECANCELED, {Cancel{SIGINT}, Cancel{SIGTERM}, Cancel{SIGUSR1}}, {F::read, F::write}},
        {EMFILE, {FdLimit{}}, {F::open}, {F::accept}},
        {EACCES, {}, {F::open, F::mkdir, F::rename}},
        {ENOENT, {}, {F::open, F::rename}},
    };
    // clang-format on
    return rows;
}

ErrnoCauses causes_of(int error) {
    using F = Family;
    const auto known = std::ranges::find(known_errors(), error, &ErrnoCauses::error);
    if (known != known_errors().end()) return *known;
    return {error, {}, {F::open, F::read, F::write}, {F::connect, F::read, F::write}};
}

bool is_among(const CandidateFault& candidate, const std::vector<Effect>& effects) {
    return std::ranges::any_of(effects, [&](const Effect& effect) {
        const auto* cancel = std::get_if<Cancel>(&effect);
        if (cancel == nullptr) return effect_name(effect) == effect_name(candidate.effect);
        return cancel->signal == candidate.signal() &&
               (*cancel == kill_reader) == (candidate.effect == Effect{kill_reader});
    });
}

Effect likeliest_effect(const Clues& clues) {
    if (clues.aftereffect == Aftereffect::orphaned_worker) return kill_reader;
    if (clues.on_socket && (clues.error == ENOTCONN || clues.error == EPIPE)) return PeerReset{};
    if (clues.error != 0) {
        const ErrnoCauses row = causes_of(clues.error);
        return row.effects.empty() ? Errno{row.error} : row.effects.front();
    }
    if (clues.symptom == Symptom::closed_connection) return PeerClosed{};
    if (clues.symptom == Symptom::cut_file) return Cancel{SIGKILL};
    return Cancel{clues.signals.empty() ? SIGINT : clues.signals.front()};
}

// The innermost line of the user's, in a language whose frames the `stack` selector can see.
std::string stack_of(const Clues& clues) {
    std::vector<LoggedFrame> frames = clues.frames;
    if (clues.frames_outermost_first) std::ranges::reverse(frames);
    const auto own = std::ranges::find(frames, false, &LoggedFrame::is_library);
    const LoggedFrame* frame = own != frames.end() ? &*own
                               : frames.empty()    ? nullptr
                                                   : &frames.front();
    constexpr std::array endings{".py", ".c", ".cc", ".cpp", ".rs", ".go"};
    if (frame == nullptr ||
        std::ranges::none_of(endings, [&](auto it) { return frame->file.ends_with(it); }))
        return "";
    // A logger's line is where the error was printed, and not where it arose.
    if (!clues.frames_outermost_first && clues.exceptions.empty()) return "";
    return fmt::format("{}:{}", sys::glob_escape(frame->file), frame->line);
}

void aim_at_target(const Clues& clues, Fault& fault) {
    Selector& selector = fault.selector;
    std::string path = clues.paths.empty() ? "" : sys::glob_escape(clues.paths.back());
    // The log does not say whose home that was.
    if (path.starts_with("~/")) path.replace(0, 1, "/**");
    const bool has_no_target = clues.call == Family::thread || clues.call == Family::spawn;
    if (has_no_target || fault_type(fault.effect).target == Kind::socket) return;
    if (std::holds_alternative<MountLost>(fault.effect)) {
        const std::size_t slash = path.rfind('/');
        selector.path = slash == std::string::npos || slash == 0 ? "." : path.substr(0, slash);
    } else if (clues.on_socket) {
        selector.kind = Kind::socket;
    } else if (clues.aftereffect == Aftereffect::orphaned_worker || clues.error == EINTR) {
        selector.kind = Kind::pipe;
    } else if (clues.symptom == Symptom::cut_file) {
        selector.path = path.empty() ? "." : path;
    } else if (clues.error == EPIPE || clues.error == 0) {
        if (selector.stack.empty() || clues.error == 0) selector.streams = {Stream::out};
    } else if (!path.empty()) {
        selector.path = path;
    } else if (selector.stack.empty() || std::holds_alternative<StaleHandle>(fault.effect)) {
        // Anything wider would hit the first file that the runtime loads.
        const bool only_writes = selector.families == std::vector{Family::write};
        selector.path = only_writes || !selector.stack.empty() ? "." : story::draft_path;
    }
}

Fault starting_fault(const Clues& clues, Family call) {
    Fault fault = scenario::explicit_fault(likeliest_effect(clues));
    if (call != Family::none && fault.selector.families != std::vector{call}) {
        fault.selector.families = {call};
        fault.selector.default_calls = false;
    }
    // Without an errno, the frames show where the consequence was met.
    if (clues.error != 0) fault.selector.stack = stack_of(clues);
    aim_at_target(clues, fault);
    const bool lasts =
        clues.floods || clues.error == EDQUOT || clues.error == EFBIG || clues.error == EAGAIN;
    if (lasts && std::holds_alternative<Errno>(fault.effect)) fault.timing.times = unlimited;
    return fault;
}

std::string draft_for(const Clues& clues, Family call) {
    Scenario draft{.name = story::draft_name,
                   .description = story::draft_description,
                   .run = Argv{"./your-program"},
                   .faults = {starting_fault(clues, call)}};
    if (clues.symptom == Symptom::cut_file) draft.recover = RunAgain{};
    return scenario::to_yaml(draft);
}

// Without an errno, any fault may be the cause, and the log only says which to try first.
Candidates causes_without_errno(const Clues& clues, const CallSite& site, Candidates usual) {
    constexpr double fits = 30;
    const bool writes_file = site.kind == CallSite::Kind::file && site.family == Family::write;
    for (CandidateFault& candidate : usual) {
        const bool is_named = sys::contains(clues.signals, candidate.signal()) &&
                              candidate.effect != Effect{kill_reader};
        const bool closes = is_among(candidate, {PeerClosed{}, PeerReset{}, ServiceDown{}});
        if ((candidate.signal() != 0 && (is_named || clues.cancelled)) ||
            (clues.symptom == Symptom::cut_file && writes_file) ||
            (clues.symptom == Symptom::closed_connection && closes))
            candidate.rank -= fits;
        // A file that is only appended to is seldom read back whole.
        if (clues.symptom == Symptom::cut_file && writes_file && site.replaces)
            candidate.rank -= fits;
    }
    return usual;
}

}  // namespace

Explanation explain(const Clues& clues) {
    if (clues.errors.empty() && clues.signals.empty() && !clues.cancelled &&
        clues.symptom == Symptom::none)
        return {};
    const bool is_signal =
        std::holds_alternative<Cancel>(likeliest_effect(clues)) && clues.error == 0;
    std::string draft = draft_for(clues, is_signal ? Family::write : clues.call);
    try {
        scenario::load_text(draft, "draft", {});
    } catch (const scenario::Mistake&) {
        // The words near the error named a call that cannot give it.
        Clues plain = clues;
        plain.on_socket = false;
        draft = draft_for(plain, plain.call = Family::none);
    }
    return {story::explain_log(clues), draft};
}

Candidates causes_at(const Clues& clues, const SiteMap& map, std::size_t index,
                     const model::Scenario& scenario) {
    const CallSite& site = map.sites()[index];
    const Candidates usual = candidates_at(map, index, scenario);
    if (clues.error == 0) return causes_without_errno(clues, site, usual);
    const ErrnoCauses row = causes_of(clues.error);
    Candidates causes;
    for (const CandidateFault& candidate : usual) {
        // The error may be the second one of a chain.
        const auto gives = [&](int error) { return is_among(candidate, causes_of(error).effects); };
        if (std::ranges::any_of(clues.errors, gives))
            causes.emplace_back(candidate).rank += gives(clues.error) ? 0 : rank::unlikely;
    }
    const bool on_file =
        site.kind == CallSite::Kind::file || site.kind == CallSite::Kind::directory;
    const bool returns_it = (on_file || site.kind == CallSite::Kind::socket) &&
                            sys::contains(on_file ? row.on_files : row.on_sockets, site.family);
    const bool interrupted = clues.error == EINTR && site.blocking && site.interrupting != 0;
    if (returns_it || interrupted) causes.push_back({Errno{clues.error}, rank::unlikely});
    for (CandidateFault& cause : causes) {
        if (clues.floods && std::holds_alternative<Errno>(cause.effect)) cause.times = unlimited;
    }
    // The program itself may be the reader that died.
    if (clues.error == EPIPE && site.family == Family::write && site.parent_reads &&
        site.process == "1.*")
        causes.push_back({kill_reader, rank::likely + 2});
    return causes;
}

}  // namespace faultrun::explore
