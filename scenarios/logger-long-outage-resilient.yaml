description: >-
  The log folder's mount is lost for four hours of a training run that logs a step every thirty
  seconds. The waiting is skipped. Afterwards the folder has every step, once and in order.
run: [faultrun-component, logger, --design, resilient, --steps, 500, --step-ms, 30000,
      --deadline-ms, 300000]
setup: mkdir drive
clock: skip
horizon: 5h
timeout: 2m
faults:
  - inject: mount-lost
    path: drive
    after: {time: 5m}
    for: 4h
expect:
  outcome: survived
  check: faultrun-component check logger --steps 500 --drained
