// Counts the calls that a program makes, for `calls` and for faults that never fire.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/observation.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::run {

/// A target as reports name it: a path relative to `directory`, a stream, a peer, or its kind.
std::string target_text(const trace::Target& target, const std::string& directory);

class CallCounter {
public:
    /// Only a `thorough` census asks sockets for their peers, which takes calls inside the program.
    CallCounter(std::string directory, bool thorough)
        : directory_(std::move(directory)), thorough_(thorough) {}

    void count(const trace::Call& call);
    /// In order of first appearance.
    const std::vector<model::CallCount>& counts() const { return counts_; }
    bool overflowed() const { return overflowed_; }

private:
    std::string directory_;
    bool thorough_;
    bool overflowed_ = false;
    std::vector<model::CallCount> counts_;
    std::map<std::tuple<pid_t, int, int, std::string>, std::size_t> positions_;
};

}  // namespace faultrun::run
