// The thread that owns a pool's workers.
#pragma once

#include <atomic>
#include <cstddef>

#include "components/pool/job_table.hpp"

namespace faultrun::components::detail {

/// Starts workers, gives them the ledger's jobs and replaces the lost ones, until the ledger is
/// finished. Leaves no worker behind.
void supervise(const PoolOptions& options, JobTable& job_table,
               std::atomic<std::size_t>& lost_workers);

}  // namespace faultrun::components::detail
