# needs: command -v go
name: go-cgo
description: >-
  A null pointer in C code is a crash. Go's runtime catches the SIGSEGV, prints "SIGSEGV:
  segmentation violation" and the stacks, and exits 2, as it does here when the input is missing.
files: [main.go]
build: CGO_ENABLED=1 CC=cc go build -o app main.go
setup: echo a > in
run: [./app]
faults:
  - inject: EACCES
    path: in
expect:
  outcome: crash
  stderr: 'SIGSEGV: segmentation violation'
