# Program: Redis 7.0.15, appendonly yes and appendfsync no.
# Cause: It acknowledges a write when its log is only in the page cache.
# Real cut: ext4 and XFS, nudges none and commit, after the acknowledgement and before the
# shutdown, which syncs.
# needs: command -v redis-server
name: redis-appendfsync-no
ports: [PORT]
run: [redis-server, --bind, 127.0.0.1, --port, '${PORT}', --dir, data, --save, '', --appendonly, 'yes', --appendfsync, 'no']
ready: {output: Ready to accept connections}
workload: sh write-keys.sh
files: [write-keys.sh, has-keys.sh]
setup: mkdir data
faults:
  - inject: power-loss
    path: data
recover: true
expect:
  outcome: [silent-loss, unrecoverable]  # The second, if a state has zeros in the log.
  check: sh has-keys.sh
