description: >-
  The power goes at every moment, on a disk that keeps only what POSIX promises, and nobody has
  synced the folders. From step 80 to 110 the folder's writes fail, so the cuts also fall while
  steps are spooled and drained. The next logger only drains the spool, and every step that was
  called saved is there, once and in order.
run: mkdir -p drive/logs spool && faultrun-component logger --steps 130 --step-ms 1
faults:
  - {inject: EIO, path: drive, call: write, times: forever, after: {output: 'step 80 '}, until: {output: 'step 110 '}}
  - {inject: power-loss, model: posix}
recover: faultrun-component logger --steps 0
expect:
  outcome: [survived, recovered]
  check: test -z "$(ls spool | grep tfevents)" && faultrun-component check logger --acknowledged
