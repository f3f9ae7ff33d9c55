# Program: main.c, built with gcc 12.
# Cause: A failed writeback leaves the pages clean, so the second fsync succeeds and saves nothing.
# Real cut: ext4 on a thin disk whose pool is full, nudges none and data+commit, after the exit.
name: c-fsync-retry
run: [./app]
files: [main.c, whole.sh]
build: gcc -g -o app main.c
setup: mkdir data
faults:
  - inject: writeback-failed
    path: data/journal
expect:
  outcome: silent-loss
  check: sh whole.sh
