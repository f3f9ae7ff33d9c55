# Program: Redis 7.0.15, SAVE.
# Why it is safe: It syncs the new dump, renames it and syncs the folder before it answers.
# Real cut: ext4 and XFS, each with all five nudges, at five moments: every saved key is there.
# needs: command -v redis-server
name: ok-redis-save
ports: [PORT]
run: [redis-server, --bind, 127.0.0.1, --port, '${PORT}', --dir, data, --save, '']
ready: {output: Ready to accept connections}
workload: sh save-keys.sh
files: [save-keys.sh, has-keys.sh]
setup: mkdir data
faults:
  - inject: power-loss
    path: data
recover: true
expect:
  outcome: [survived, recovered]
  check: sh has-keys.sh
