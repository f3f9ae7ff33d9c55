#include "faults/engine/trigger_monitor.hpp"

#include <re2/re2.h>

#include "faults/engine/fault_handler.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

TriggerMonitor::TriggerMonitor(const model::Trigger& spec, const std::string& directory) {
    if (const auto* time = std::get_if<model::TimeTrigger>(&spec)) {
        time_ = time->time;
        is_relative_ = time->relative;
    } else if (const auto* output = std::get_if<model::OutputTrigger>(&spec)) {
        regex_ = std::make_shared<re2::RE2>(output->regex, re2::RE2::Quiet);
    } else {
        const auto& calls = std::get<model::CallTrigger>(spec);
        matcher_.emplace(calls.selector, directory);
        counts_bytes_ = calls.bytes.has_value();
        wanted_ = calls.bytes.value_or(calls.nth);
    }
}

void TriggerMonitor::add_to(Plan& plan) const {
    if (!matcher_) return;
    matcher_->add_to(plan);
    add_path(matcher_->path(), plan);
}

bool TriggerMonitor::call_started(const Call& call, Host& host) {
    if (!matcher_ || call.restarted || !matcher_->match(call, host)) return false;
    in_progress_.insert(call.id);
    return true;
}

bool TriggerMonitor::met_by(const Call& call, long result) {
    if (in_progress_.erase(call.id) == 0) return false;
    count_ += counts_bytes_ ? trace::moved_bytes(call, result) : 1;
    return count_ >= wanted_;
}

bool TriggerMonitor::met_by(std::string_view line) const {
    return regex_ && re2::RE2::PartialMatch({line.data(), line.size()}, *regex_);
}

}  // namespace faultrun::faults
