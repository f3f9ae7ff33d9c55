# This brings back the run's faults. It does not replay the scheduling of threads.
name: export
run: [python3, export.py]
files: [export.py]
seed: 1
faults:
  - inject: ENOSPC
    path: out.txt
    nth: 16
