description: >-
  The mount under the log folder is lost after step 100, for good. Training goes on, and the
  other 200 steps wait in the spool.
run: [faultrun-component, logger, --design, resilient, --deadline-ms, 10000]
setup: mkdir drive
timeout: 30s
faults:
  - inject: mount-lost
    path: drive
    after: {output: 'step 100 '}
expect:
  outcome: survived
  stderr: Transport endpoint is not connected
  check: faultrun-component check logger
