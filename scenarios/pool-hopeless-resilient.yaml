description: No worker can ever send a result. The pool gives up after three attempts, and says so.
run: [faultrun-component, pool, --design, resilient, --deadline-ms, 10000]
timeout: 30s
faults:
  - {inject: EPIPE, kind: pipe, process: '1.*', times: forever}
expect:
  outcome: clean-failure
  exit: 1
  stderr: no result after 3 attempts
  check: faultrun-component check pool
