# Program: train.py, on Python 3.11.
# Cause: It saves by os.replace with no sync.
# Real cut: XFS, nudge commit, after the exit.
name: python-checkpoint
run: [python3, train.py, '4']
files: [train.py, has-step.sh]
setup: mkdir data && python3 train.py 1
faults:
  - inject: power-loss
    path: data
recover: [python3, train.py, show]
expect:
  outcome: unrecoverable
  check: sh has-step.sh
