description: >-
  The second worker cannot send its fifth result, and leaves without a word. Another takes its
  place and its job.
run: [faultrun-component, pool, --design, resilient, --deadline-ms, 10000]
timeout: 30s
faults:
  - inject: EPIPE
    kind: pipe
    process: '1.2'
    nth: 5
    times: 2
expect:
  outcome: survived
  stdout: 'lost workers: 1'
  check: faultrun-component check pool
