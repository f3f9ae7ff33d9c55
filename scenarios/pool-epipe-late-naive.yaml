description: >-
  The same two errors hit the second worker's goodbye, after the last result that is needed.
  The worker dies just as loudly, and no harm is done.
run: [faultrun-component, pool, --design, naive]
timeout: 20s
faults:
  - inject: EPIPE
    kind: pipe
    process: '1.2'
    after: {output: all results are in}
    times: 2
expect:
  outcome: survived
  stderr: Broken pipe
  check: faultrun-component check pool
