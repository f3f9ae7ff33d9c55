name: delay-own-filter
description: >-
  A slow write is still only a write, which the program's own filter (seccomp(2)) allows, so it
  survives.
files: [main.c]
build: cc -o app main.c
run: [./app]
timeout: 10s
faults:
  - inject: delay
    for: 100ms
    call: write
    path: out
expect:
  outcome: survived
  check: test -s out
