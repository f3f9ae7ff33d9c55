// `init`: watches a command in a copy of its project, and drafts a scenario for it.
#pragma once

#include "explore/init/draft.hpp"
#include "explore/trial_queue.hpp"

namespace faultrun::explore {

struct Drafted {
    Draft draft;
    /// The run, if it did not survive. The draft is of no use then.
    RunPtr failed;
};

/// `draft` has the command, and the time that it may take. A program that listens is started
/// again with `ready` and a workload, since its calls count only from then on. Throws what closes
/// the queue.
Drafted watch(TrialQueue& queue, Draft draft, const std::filesystem::path& folder);

}  // namespace faultrun::explore
