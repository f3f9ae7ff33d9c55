// Works out what a sleeping thread waits for, and who could end the wait.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/observers/observer.hpp"

namespace faultrun::run {

struct WaitAnalysis {
    Wait wait;
    /// It has no timeout, and only a traced thread can end it. False where that is not certain.
    bool closed = false;
    /// Unix sockets on which `closed` depends, and which only their process can vouch for.
    std::vector<int> sockets;
};

/// Whether an untraced process could wake a futex at this address.
bool is_reachable_from_outside(pid_t tid, std::uint64_t address, bool has_helpers);

/// Its answers hold for one moment, while the program's descriptors stay as they are.
class WaitAnalyser {
public:
    /// `inherited` are the pipes and sockets that the program got from outside.
    WaitAnalyser(LaunchContext& context, const std::set<trace::FileId>& inherited)
        : world_(context.tracer),
          context_(context),
          inherited_(inherited),
          has_helpers_(context.setting.has_helpers) {}

    WaitAnalysis of(const trace::Call& call);
    /// The wait for a report: it also says which sockets listen, which is slow to find out, and
    /// whose peer is silent. One of each is among the files that are kept.
    Wait described(const trace::Call& call);

private:
    struct PipeHolders {
        std::set<std::string> readers;
        std::set<std::string> writers;
    };

    WaitAnalysis on_futex(const trace::Call& call) const;
    WaitAnalysis on_descriptors(const trace::Call& call);
    WaitAnalysis on_descriptor(const trace::Caller& caller, const trace::Target& target);
    WaitAnalysis on_pipe(const trace::Caller& caller, const trace::Target& pipe);
    WaitAnalysis on_children(const trace::Call& call) const;
    Wait on_file_lock(const trace::Call& call) const;
    std::optional<ThreadId> thread_of(pid_t tid) const;

    trace::World& world_;
    LaunchContext& context_;
    const std::set<trace::FileId>& inherited_;
    bool has_helpers_;
    std::optional<std::map<trace::FileId, PipeHolders>> pipes_;
    std::optional<std::set<std::uint64_t>> listeners_;  // By inode.
};

}  // namespace faultrun::run
