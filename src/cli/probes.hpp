// Tries, one at a time and on a real child, what the tracer needs of a machine.
#pragma once

namespace faultrun::cli::probes {

/// Each throws what is wrong, with its remedy. The caller must have no other threads.
void tracing();
/// This needs `tracing`, and those below need this.
void filter_stop();
void call_info();
void memory();
void proc_entries();

/// Each tries on the loopback interface one way in which `peer-silent` drops packets, and throws
/// what happens without it.
void dropping_both_ways();
void dropping_incoming();
void dropping_datagrams();

}  // namespace faultrun::cli::probes
