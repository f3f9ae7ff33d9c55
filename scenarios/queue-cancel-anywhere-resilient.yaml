description: Whenever the cancellation comes, every batch is trained on, given back or never made.
matrix:
  BATCH: [1, 30, 60]
run: [faultrun-component, queue, --design, resilient]
timeout: 20s
faults:
  - {inject: cancel, signal: SIGUSR1, call: write, fd: stdout, nth: '${BATCH}'}
expect:
  outcome: [survived, clean-failure]
  check: faultrun-component check queue
  invariant: faultrun-component check queue --accounted
