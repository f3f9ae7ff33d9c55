// What a sleeping thread waits for, in words, and who could end the wait.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trace/core/world.hpp"

namespace faultrun::run {

struct Wait {
    std::string text;
    /// It has no timeout, and only a traced thread can end it. False where that is not certain.
    bool closed = false;
    /// Unix sockets on which `closed` depends, and which only their process can vouch for.
    std::vector<int> sockets;
};

/// A view of one moment.
class Waits {
public:
    /// `inherited` are the pipes and sockets that the program got from outside. `has_helpers` says
    /// that `setup` left processes running.
    Waits(trace::World& world, const std::string& directory,
          const std::set<trace::FileId>& inherited, bool has_helpers)
        : world_(world), directory_(directory), inherited_(inherited), has_helpers_(has_helpers) {}

    Wait of(const trace::Call& call);

private:
    struct PipeHolders {
        std::set<std::string> readers;
        std::set<std::string> writers;
    };

    Wait on_futex(const trace::Call& call) const;
    Wait on_descriptors(const trace::Call& call);
    Wait on_descriptor(const trace::Caller& caller, const trace::Target& target);
    Wait on_pipe(const trace::Caller& caller, const trace::Target& pipe);
    Wait on_children(const trace::Call& call) const;
    Wait on_file_lock(const trace::Call& call) const;
    std::string name_of(pid_t tid) const;

    trace::World& world_;
    const std::string& directory_;
    const std::set<trace::FileId>& inherited_;
    bool has_helpers_;
    std::optional<std::map<trace::FileId, PipeHolders>> pipes_;
};

}  // namespace faultrun::run
