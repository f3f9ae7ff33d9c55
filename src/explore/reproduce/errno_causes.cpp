#include "explore/reproduce/errno_causes.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>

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
        {ENOSPC, {DiskFull{}}, {F::open, F::mkdir, F::sync}},
        {EDQUOT, {}, {F::write, F::sync}},
        {EFBIG, {}, {F::write}},
        {EIO, {Errno{EIO}}, {F::open}},
        {ESTALE, {}, {F::read, F::write, F::open}},
        {EROFS, {}, {F::open, F::write, F::mkdir, F::rename}},
        {ECONNRESET, {PeerReset{}, ServiceDown{}, Cancel{SIGKILL}, kill_reader}},
        {ECONNREFUSED, {Errno{ECONNREFUSED}, ServiceDown{}}},
        {ETIMEDOUT, {}, {}, {F::connect, F::read, F::write}},
        {EINTR, {Errno{EINTR}, Cancel{SIGHUP}, Cancel{SIGUSR1}, Cancel{SIGUSR2}, Cancel{SIGWINCH},
                 Cancel{SIGTERM}, Cancel{SIGINT}}},
        {ECANCELED, {Cancel{SIGINT}, Cancel{SIGTERM}, Cancel{SIGUSR1}}, {F::read, F::write}},
        {EMFILE, {}, {F::open}, {F::accept}},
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
    if (std::holds_alternative<ServiceDown>(candidate.effect))
        return sys::contains(effects, Effect{ServiceDown{}});
    const bool is_signal = candidate.signal() != 0 && candidate.effect != Effect{kill_reader};
    return sys::contains(effects, is_signal ? Cancel{candidate.signal()} : candidate.effect);
}

// An error with a known cause outside the program says more than those that follow from it.
int leading_error(const Clues& clues) {
    for (const ErrnoCauses& row : known_errors()) {
        if (sys::contains(clues.errors, row.error)) return row.error;
    }
    return clues.errors.front();
}

Fault starting_fault(const Clues& clues) {
    if (clues.errors.empty())
        return scenario::explicit_fault(Cancel{clues.signals.empty() ? SIGINT : clues.signals[0]});
    const ErrnoCauses row = causes_of(leading_error(clues));
    Fault fault = scenario::explicit_fault(row.effects.empty() ? Errno{row.error} : row.effects[0]);
    Selector& selector = fault.selector;
    std::string path = clues.paths.empty() ? "" : sys::glob_escape(clues.paths.back());
    // The log does not say whose home that was.
    if (path.starts_with("~/")) path.replace(0, 1, "/**");
    if (row.error == ENOTCONN) {
        const std::size_t slash = path.rfind('/');
        selector.path = slash == std::string::npos || slash == 0 ? "." : path.substr(0, slash);
    } else if (row.error == EPIPE && clues.frames.empty()) {
        selector.streams = {Stream::out};
    } else if (row.error == EPIPE || row.error == EINTR || row.error == ETIMEDOUT) {
        selector.kind = row.error == ETIMEDOUT ? Kind::socket : Kind::pipe;
    } else if (!row.on_files.empty() && row.error != ECANCELED) {
        selector.path = path;
    }
    if (row.error == EDQUOT || row.error == EFBIG) fault.timing.times = unlimited;
    return fault;
}

}  // namespace

Explanation explain(const Clues& clues) {
    if (clues.errors.empty() && clues.signals.empty() && !clues.cancelled) return {};
    const Scenario draft{.name = story::draft_name,
                         .description = story::draft_description,
                         .run = Argv{"./your-program"},
                         .faults = {starting_fault(clues)}};
    return {story::explain_log(clues.errors, clues.signals, clues.exceptions, clues.paths),
            scenario::to_yaml(draft)};
}

std::vector<CandidateFault> causes_at(const Clues& clues, const SiteMap& map, std::size_t index,
                                      const model::Scenario& scenario) {
    const CallSite& site = map.sites()[index];
    std::vector<CandidateFault> usual = candidates_at(map, index, scenario);
    if (clues.errors.empty()) {
        for (CandidateFault& candidate : usual) {
            const bool is_named = sys::contains(clues.signals, candidate.signal()) &&
                                  candidate.effect != Effect{kill_reader};
            if (candidate.signal() != 0 && (is_named || clues.cancelled)) candidate.rank -= 30;
        }
        return usual;
    }
    std::vector<CandidateFault> causes;
    for (const int error : clues.errors) {
        const ErrnoCauses row = causes_of(error);
        const double bias = error == leading_error(clues) ? 0 : 30;
        for (const CandidateFault& candidate : usual) {
            if (is_among(candidate, row.effects)) causes.emplace_back(candidate).rank += bias;
        }
        const bool on_file =
            site.kind == CallSite::Kind::file || site.kind == CallSite::Kind::directory;
        const bool returns_it = (on_file || site.kind == CallSite::Kind::socket) &&
                                sys::contains(on_file ? row.on_files : row.on_sockets, site.family);
        const bool interrupted = error == EINTR && site.blocking && site.interrupting != 0;
        if (returns_it || interrupted) causes.push_back({Errno{error}, 25 + bias});
        // The program itself may be the reader that died.
        if (error == EPIPE && site.family == Family::write && site.parent_reads &&
            site.process == "1.*")
            causes.push_back({kill_reader, 12 + bias});
    }
    return causes;
}

}  // namespace faultrun::explore
