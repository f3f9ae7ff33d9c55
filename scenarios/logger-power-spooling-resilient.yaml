description: >-
  The folder fails from the start, so every step goes to the spool, and the power goes at every
  moment of that. The next logger drains every step that was called saved.
run: faultrun-component logger --steps 200 --step-ms 0 --deadline-ms 500
setup: mkdir drive
faults:
  - {inject: EIO, path: drive, call: write, times: forever}
  - {inject: power-loss, model: posix}
recover: faultrun-component logger --steps 0
expect:
  outcome: [survived, recovered]
  check: test -z "$(ls spool | grep tfevents)" && faultrun-component check logger --acknowledged
