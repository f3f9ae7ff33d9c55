description: >-
  The mount under the log folder is lost after step 100. The writing thread's error is thrown
  again in the training loop, and logging ends the run.
run: [faultrun-component, logger, --design, naive]
setup: mkdir drive
timeout: 20s
faults:
  - inject: mount-lost
    path: drive
    after: {output: 'step 100 '}
expect:
  outcome: crash
  stderr: Transport endpoint is not connected
  check: faultrun-component check logger
