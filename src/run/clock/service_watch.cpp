#include "run/clock/service_watch.hpp"

#include "trace/core/proc.hpp"

namespace faultrun::run {

bool ServiceWatch::are_settled() {
    const Wiring& wiring = context_.setting.wiring;
    if (wiring.from_services == nullptr) return true;
    // An answer may be for an earlier launch.
    while (const auto answer = wiring.from_services->receive()) {
        if (unanswered_ == 0) continue;
        --unanswered_;
        if (answer->value != 0) keepers_.push_back(static_cast<pid_t>(answer->value));
    }
    if (unanswered_ == 0 && changes_ != context_.service_changes) {
        changes_ = context_.service_changes;
        keepers_.clear();
        unanswered_ = wiring.services.size();
        for (const auto& service : wiring.services)
            service.second->send({Message::Kind::report_settled});
    }
    return unanswered_ == 0;
}

std::vector<pid_t> ServiceWatch::stopped_processes() const {
    std::vector<pid_t> found = keepers_;
    for (std::size_t i = 0; i < found.size(); ++i) {
        for (const pid_t child : trace::proc::children(found[i])) found.push_back(child);
    }
    std::erase_if(found, [](pid_t pid) { return trace::proc::status(pid).state != 'T'; });
    return found;
}

}  // namespace faultrun::run
