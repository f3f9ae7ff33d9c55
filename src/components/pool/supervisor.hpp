// The thread that owns a pool's workers.
#pragma once

#include <atomic>
#include <cstddef>

#include "components/pool/job_table.hpp"

namespace faultrun::components::detail {

/// Starts workers, assigns them the table's jobs and replaces lost workers, until the table is
/// finished. Ends all workers before it returns.
void supervise(const PoolOptions& options, JobTable& job_table,
               std::atomic<std::size_t>& lost_workers);

}  // namespace faultrun::components::detail
