description: A pipe of results loses its reader. That costs one worker, and no result.
run: [faultrun-component, pool, --design, resilient, --deadline-ms, 10000]
timeout: 30s
faults:
  - inject: reader-gone
    kind: pipe
    process: '1.2'
    nth: 5
expect:
  outcome: survived
  stdout: 'lost workers: 1'
  check: faultrun-component check pool
