description: The parent is killed in the middle of a job. Its workers end with it.
run: [faultrun-component, pool, --design, resilient, --deadline-ms, 10000]
timeout: 30s
faults:
  - inject: cancel
    signal: SIGKILL
    target: parent
    call: write
    kind: pipe
    process: '1.2'
    nth: 5
expect:
  outcome: clean-failure
  check: faultrun-component check pool
