description: >-
  The mount is lost after step 100, and the run is killed while it spools. It is started again
  once the mount is back, and the folder ends up with every step, once and in order.
matrix:
  CALL: [open, write, sync, close]
run: [faultrun-component, logger, --deadline-ms, 10000]
recover: [faultrun-component, logger, --deadline-ms, 10000, --resume]
setup: mkdir drive
timeout: 30s
faults:
  - {inject: mount-lost, path: drive, after: {output: 'step 100 '}}
  - {inject: cancel, signal: SIGKILL, path: spool, call: '${CALL}', after: {output: 'step 150 '}}
expect:
  outcome: recovered
  check: faultrun-component check logger --drained
  invariant: faultrun-component check logger --acknowledged
