description: >-
  The run is killed at each of its writes in turn, and started again. The folder ends up with
  every step, once and in order.
run: [faultrun-component, logger, --steps, 50, --deadline-ms, 10000, --resume]
recover: true
setup: mkdir drive
timeout: 30s
faults:
  - {inject: cancel, signal: SIGKILL, call: write, nth: each}
expect:
  outcome: recovered
  check: faultrun-component check logger --steps 50 --drained
  invariant: faultrun-component check logger --steps 50 --acknowledged
