// Follows the services that a fault has signalled or revived. They end and start in real time, and
// the program's clock must not run away from them.
#pragma once

#include <vector>

#include "run/observers/observer.hpp"

namespace faultrun::run {

class ServiceWatch {
public:
    explicit ServiceWatch(LaunchContext& context) : context_(context) {}

    /// False while one is on its way down or up.
    bool are_settled();
    /// The processes of the services that are stopped by a signal.
    std::vector<pid_t> stopped_processes() const;

private:
    LaunchContext& context_;
    std::size_t changes_ = 0;  ///< How many the answers so far account for.
    std::size_t unanswered_ = 0;
    std::vector<pid_t> keepers_;  ///< Of the stopped services.
};

}  // namespace faultrun::run
