description: >-
  The log folder stops answering after step 100. The writing thread's error is thrown again in
  the training loop, and logging ends the run.
run: [faultrun-component, logger, --design, naive]
setup: mkdir drive
timeout: 20s
faults:
  - inject: ENOTCONN
    path: drive
    call: write
    after: {output: 'step 100 '}
    times: forever
expect:
  outcome: crash
  stderr: Transport endpoint is not connected
  check: faultrun-component check logger
