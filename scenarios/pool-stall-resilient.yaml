description: A worker never answers. It is killed at its job's deadline, and replaced.
run: [faultrun-component, pool, --design, resilient, --deadline-ms, 1000]
timeout: 30s
faults:
  - {inject: delay, for: forever, call: write, kind: pipe, process: '1.2', nth: 5}
expect:
  outcome: survived
  stdout: lost workers
  check: faultrun-component check pool
