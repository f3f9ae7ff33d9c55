# Program: main.go, built with Go 1.26.
# Cause: It writes a file and renames it to a new name without a sync.
# Real cut: ext4 and XFS, nudge commit, after the exit.
# needs: command -v go
name: go-rename-powercut
run: [./app, save]
files: [main.go]
build: go build -o app main.go
setup: mkdir data
faults:
  - inject: power-loss
    path: data
expect:
  outcome: broken-invariant
  invariant: ./app load
