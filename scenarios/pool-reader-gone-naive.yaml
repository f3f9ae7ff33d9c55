description: >-
  One real cause of a worker's EPIPE: the pipe of results loses its reader. All workers share
  that pipe, so the whole pool goes down with it.
run: [faultrun-component, pool, --design, naive]
timeout: 20s
faults:
  - inject: reader-gone
    kind: pipe
    process: '1.2'
    nth: 5
expect:
  outcome: crash
  stderr: Broken pipe
  check: faultrun-component check pool
