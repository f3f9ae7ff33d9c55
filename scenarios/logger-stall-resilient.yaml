description: >-
  A call on the log file never returns. The spool takes over, and a fresh thread drains it.
matrix:
  CALL: [write, sync]
run: [faultrun-component, logger, --design, resilient, --deadline-ms, 10000]
setup: mkdir drive
timeout: 30s
faults:
  - {inject: delay, for: forever, path: drive, call: '${CALL}', after: {output: 'step 100 '}}
expect:
  outcome: survived
  check: faultrun-component check logger --drained
