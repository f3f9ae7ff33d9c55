description: >-
  The mount is lost and the spool's disk is full. Training goes on to its end, and the run then
  fails with a count of the records that it could not keep.
run: [faultrun-component, logger, --design, resilient, --deadline-ms, 200]
setup: mkdir drive spool
timeout: 30s
baseline: false
faults:
  - {inject: mount-lost, path: drive, after: {output: 'step 100 '}}
  - {inject: disk-full, path: spool, after: {output: 'step 100 '}}
expect:
  outcome: clean-failure
  exit: 1
  stdout: step 300
  stderr: '[1-9][0-9]* dropped'
  check: faultrun-component check logger
  invariant: faultrun-component check logger --acknowledged
