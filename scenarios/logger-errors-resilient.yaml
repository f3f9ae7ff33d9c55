description: Whichever call on the log file fails twice, the folder ends up with every step.
matrix:
  ERROR: [EIO, ENOSPC]
  CALL: [open, write, sync, close]
run: [faultrun-component, logger, --design, resilient, --deadline-ms, 10000]
setup: mkdir drive
timeout: 30s
faults:
  - inject: ${ERROR}
    path: drive
    call: ${CALL}
    after: {output: 'step 100 '}
    times: 2
expect:
  outcome: survived
  check: faultrun-component check logger --drained
