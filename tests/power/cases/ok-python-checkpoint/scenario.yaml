# Program: train.py, on Python 3.11.
# Why it is safe: It syncs the file, renames it and syncs the folder before it prints "saved".
# Real cut: ext4 and XFS, each with all five nudges, at four moments: the checkpoint loads, and is
# new enough.
name: ok-python-checkpoint
run: [python3, train.py, '4']
files: [train.py, has-step.sh]
setup: mkdir data && python3 train.py 1
faults:
  - inject: power-loss
    path: data
recover: [python3, train.py, show]
expect:
  outcome: [survived, recovered]
  check: sh has-step.sh
