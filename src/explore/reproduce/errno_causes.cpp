#include "explore/reproduce/errno_causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "scenario/load.hpp"
#include "scenario/write.hpp"
#include "sys/glob.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::explore {

namespace {

using sys::Family;

struct ErrnoCauses {
    int error;
    std::string_view means;
    std::string_view causes;
    std::string_view fault;       // To start a scenario with.
    std::string_view candidates;  // Those that give the error, by name.
    // The calls on files, or on sockets, that may simply return it.
    std::string_view on_files;
    std::string_view on_sockets;
};

// clang-format off
constexpr std::array<ErrnoCauses, 17> known_errors{{
    {ENOTCONN, "a FUSE mount has lost its daemon or, on a socket, there is no connection",
     "the daemon of a network or cloud drive crashed, was killed or timed out",
     "mount-lost", "mount-lost,peer-reset"},
    {ECONNABORTED, "a request was under way when its mount or connection ended",
     "a FUSE daemon died in the middle of a call, or a client left before it was accepted",
     "ECONNABORTED", "", "read,write,open", "accept"},
    {EPIPE, "the program wrote to a pipe or socket that nobody reads any more",
     "the reader ended first: `head` had enough, a parent was killed or ended its workers, or a "
     "peer closed. The error is the echo of that end, so look for what ended",
     "reader-gone", "reader-gone,reader killed,peer-closed,peer-reset,SIGKILL"},
    {ENOSPC, "the file system has no room for the write",
     "the disk, a tmpfs such as /dev/shm, or the table of inodes filled up",
     "disk-full", "disk-full", "open,mkdir,sync"},
    {EDQUOT, "the user's quota is used up", "a limit on a shared or network disk was reached",
     "EDQUOT times=forever", "", "write,sync"},
    {EFBIG, "the file would grow past a limit", "`ulimit -f`, or the file system's largest size",
     "EFBIG times=forever", "", "write"},
    {EIO, "the device or file system could not do the transfer",
     "a failing disk, or a network file system whose server did not answer", "EIO", "EIO", "open"},
    {ESTALE, "the server no longer knows the file", "an NFS file was removed or its export changed",
     "ESTALE", "", "read,write,open"},
    {EROFS, "the file system takes no writes", "the kernel remounted it read-only after an error",
     "EROFS", "", "open,write,mkdir,rename"},
    {ECONNRESET, "the other end dropped the connection",
     "the peer died or closed with data unread, or a proxy or firewall cut an idle connection",
     "peer-reset", "peer-reset,SIGKILL,reader killed"},
    {ECONNREFUSED, "nothing listens at that address", "the server is down, or not up yet",
     "ECONNREFUSED", "ECONNREFUSED"},
    {ETIMEDOUT, "the other end did not answer in time", "a host or a network went away",
     "ETIMEDOUT kind=socket", "", "", "connect,read,write"},
    {EINTR, "a signal arrived while the call was waiting",
     "a handler was installed without SA_RESTART, and the call is not tried again",
     "EINTR kind=pipe", "SIGHUP,SIGUSR1,SIGUSR2,SIGWINCH,SIGTERM,SIGINT"},
    {ECANCELED, "the operation was called off", "the program was asked to stop, or closed a queue",
     "cancel signal=SIGINT", "SIGINT,SIGTERM,SIGUSR1", "read,write", ""},
    {EMFILE, "the process has used up its descriptors", "a leak, or a low `ulimit -n`",
     "EMFILE", "", "open", "accept"},
    {EACCES, "the file's permissions forbid it", "another owner, or a mount for another user",
     "EACCES", "", "open,mkdir,rename"},
    {ENOENT, "a part of the path does not exist", "it was removed, or its mount is not there",
     "ENOENT", "", "open,rename"},
}};
// clang-format on

ErrnoCauses causes_of(int error) {
    const auto* known = std::ranges::find(known_errors, error, &ErrnoCauses::error);
    if (known != known_errors.end()) return *known;
    return {.error = error, .on_files = "open,read,write", .on_sockets = "connect,read,write"};
}

bool lists(std::string_view list, std::string_view name) {
    return std::ranges::count(sys::split(list, ','), name) > 0;
}

// An error with a known cause outside the program says more than those that follow from it.
int leading_error(const Clues& clues) {
    for (const ErrnoCauses& row : known_errors) {
        if (std::ranges::count(clues.errors, row.error) > 0) return row.error;
    }
    return clues.errors.front();
}

std::string starting_fault(const Clues& clues) {
    if (clues.errors.empty()) {
        return "cancel" +
               word("signal", sys::signal_name(clues.signals.empty() ? SIGINT : clues.signals[0]));
    }
    const ErrnoCauses row = causes_of(leading_error(clues));
    std::string fault(row.fault.empty() ? sys::errno_name(row.error) : row.fault);
    std::string path = clues.paths.empty() ? "" : sys::glob_escape(clues.paths.back());
    // The log does not say whose home that was.
    if (path.starts_with("~/")) path.replace(0, 1, "/**");
    if (fault == "mount-lost") {
        const std::size_t slash = path.rfind('/');
        return fault +
               word("path", slash == std::string::npos || slash == 0 ? "." : path.substr(0, slash));
    }
    if (fault == "reader-gone") return fault + (clues.frames.empty() ? " fd=stdout" : " kind=pipe");
    const bool on_file = fault == "disk-full" || (fault.starts_with('E') && !row.on_files.empty());
    return on_file && !path.empty() ? fault + word("path", path) : fault;
}

std::string section(std::string_view label, std::string_view text) {
    return fmt::format("  {:<8} {}\n", label, sys::printable(text));
}

}  // namespace

Explanation explain(const Clues& clues) {
    if (clues.errors.empty() && clues.signals.empty() && !clues.cancelled) return {};
    std::string text;
    for (const int error : clues.errors) {
        const ErrnoCauses row = causes_of(error);
        text +=
            section("error", fmt::format("{} ({})", sys::errno_name(error), std::strerror(error)));
        if (!row.means.empty()) text += section("means", row.means) + section("causes", row.causes);
    }
    for (const int signal : clues.signals) {
        text += section("signal", sys::signal_name(signal));
        if (signal == SIGKILL)
            text += section("causes", "the kernel run out of memory, or a scheduler lost patience");
        if (signal == SIGTERM)
            text +=
                section("causes", "a scheduler, a service manager or a parent asked it to stop");
        if (signal == SIGINT) text += section("causes", "Ctrl-C, or a notebook's stop button");
    }
    if (clues.errors.empty() && clues.signals.empty()) {
        const ErrnoCauses row = causes_of(ECANCELED);
        text += section("error", "a cancellation") + section("means", row.means) +
                section("causes", row.causes);
    }
    if (!clues.exceptions.empty())
        text += section("raised", fmt::format("{}", fmt::join(clues.exceptions, ", ")));
    for (const std::string& path : clues.paths) text += section("path", path);

    model::Scenario start;
    start.name = "the failure in the log";
    start.description = "Put your command in `run`, and what it needs in `files`.";
    start.run = model::Argv{"./your-program"};
    start.faults.push_back(scenario::parse_inject(starting_fault(clues)));
    return {text, scenario::to_yaml(start, {})};
}

std::vector<CandidateFault> causes_at(const Clues& clues, const SiteMap& map, std::size_t index,
                                      const model::Scenario& scenario) {
    const CallSite& site = map.sites()[index];
    std::vector<CandidateFault> usual = candidates_at(map, index, scenario);
    if (clues.errors.empty()) {
        for (CandidateFault& candidate : usual) {
            const bool is_named = std::ranges::any_of(clues.signals, [&](int signal) {
                return candidate.name == sys::signal_name(signal);
            });
            if (is_named || (clues.cancelled && candidate.effect.starts_with("cancel")))
                candidate.rank -= 30;
        }
        return usual;
    }
    std::vector<CandidateFault> causes;
    for (const int error : clues.errors) {
        const ErrnoCauses row = causes_of(error);
        const double bias = error == leading_error(clues) ? 0 : 30;
        for (const CandidateFault& candidate : usual) {
            if (lists(row.candidates, candidate.name))
                causes.push_back(
                    {candidate.name, candidate.effect, candidate.rank + bias, candidate.path});
        }
        const bool on_file =
            site.kind == CallSite::Kind::file || site.kind == CallSite::Kind::directory;
        const bool returns_it = lists(on_file                               ? row.on_files
                                      : site.kind == CallSite::Kind::socket ? row.on_sockets
                                                                            : "",
                                      sys::family_name(site.family));
        const bool interrupted = error == EINTR && site.blocking && site.interrupting != 0;
        const std::string name = sys::errno_name(error);
        if (returns_it || interrupted) causes.push_back({name, name, 25 + bias});
        // The program itself may be the reader that died.
        if (error == EPIPE && site.family == Family::write && site.parent_reads &&
            site.process == "1.*")
            causes.push_back({"reader killed", "cancel signal=SIGKILL target=parent", 12 + bias});
    }
    return causes;
}

}  // namespace faultrun::explore
