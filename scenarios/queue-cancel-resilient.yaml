description: >-
  A signal cancels the feeder while it waits for room. The queue gives the batch back and closes,
  and the trainer finishes what it has and says why it stopped.
run: [faultrun-component, queue, --design, resilient]
timeout: 20s
faults:
  - inject: cancel
    signal: SIGUSR1
    target: thread
    thread: feeder
    call: wait
    blocked: 10ms
    after: {output: 'batch 5 '}
expect:
  outcome: [survived, clean-failure]
  check: faultrun-component check queue
  invariant: faultrun-component check queue --accounted
