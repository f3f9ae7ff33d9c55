// Counts the calls that a program makes, for `calls` and for faults that never fire.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "run/observers/fault_recorder.hpp"

namespace faultrun::run {

class CallCounter final : public Observer {
public:
    CallCounter(LaunchContext& context, const FaultRecorder& faults)
        : Observer(context), faults_(faults) {}

    void add_to(trace::Plan& plan) const override;
    bool call_decided(const trace::Call& call, const trace::Action& action) override;
    void call_returned(const trace::Call& call, long result) override;
    void finish() override;

private:
    void count(const trace::Call& call);
    void sample_after(const trace::Call& open);

    const FaultRecorder& faults_;
    /// Only then are sockets asked for their peers, which takes calls inside the program.
    const bool thorough_ = context_.setting.counts_all_calls;
    bool overflowed_ = false;
    int samples_ = 0;
    std::vector<CallCount> counts_;  ///< In order of first appearance.
    std::map<std::tuple<pid_t, int, sys::Family, int, std::string>, std::size_t> positions_;
};

}  // namespace faultrun::run
