description: >-
  The other real cause of a worker's EPIPE: its parent is killed in the middle of a job. The
  worker's "Broken pipe" is all that the log shows, and it is only the echo of that death.
run: [faultrun-component, pool, --design, naive]
timeout: 20s
faults:
  # The worker's fifth send kills the parent. Its next one is held until the parent is surely gone.
  - inject: cancel
    signal: SIGKILL
    target: parent
    call: write
    kind: pipe
    process: '1.2'
    nth: 5
  - inject: delay
    for: 300ms
    call: write
    kind: pipe
    process: '1.2'
    nth: 6
expect:
  outcome: clean-failure
  stderr: Broken pipe
  check: faultrun-component check pool
