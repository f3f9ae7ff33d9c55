description: A worker is killed as it waits for a job or sends a result, and is replaced.
matrix:
  CALL: [read, write]
run: [faultrun-component, pool, --design, resilient, --deadline-ms, 10000]
timeout: 30s
faults:
  - {inject: cancel, signal: SIGKILL, call: '${CALL}', kind: pipe, process: '1.2', nth: 5}
expect:
  outcome: survived
  stdout: 'lost workers: 1'
  check: faultrun-component check pool
