description: >-
  An ordinary logger's flush hands its records to the kernel, and syncs nothing. A power cut
  takes steps that it has called saved.
run: faultrun-component logger --design naive --steps 20 --step-ms 0
setup: mkdir drive
faults:
  - inject: power-loss
expect:
  outcome: broken-invariant
  invariant: faultrun-component check logger --steps 20 --acknowledged
