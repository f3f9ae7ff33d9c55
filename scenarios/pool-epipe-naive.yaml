description: >-
  The second worker cannot send its fifth result, nor the error about it, and dies. The parent
  waits for ever for that result.
run: [faultrun-component, pool, --design, naive]
timeout: 3s
faults:
  - inject: EPIPE
    kind: pipe
    process: '1.2'
    nth: 5
    times: 2
expect:
  outcome: hang
  stderr: Broken pipe
  check: faultrun-component check pool
