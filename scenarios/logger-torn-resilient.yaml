description: >-
  A short write ends inside a record, and the next write fails. The torn record is made whole,
  and hides none of those after it.
matrix:
  BYTES: [5, 100]
run: [faultrun-component, logger, --design, resilient, --deadline-ms, 10000]
setup: mkdir drive
timeout: 30s
faults:
  - {inject: short, bytes: '${BYTES}', path: drive, call: write, after: {output: 'step 100 '}}
  - {inject: EIO, path: drive, call: write, after: {output: 'step 100 '}, nth: 2}
expect:
  outcome: survived
  check: faultrun-component check logger --drained
