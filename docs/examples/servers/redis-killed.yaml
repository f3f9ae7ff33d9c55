description: Redis is killed under load. After a restart it has every key that it acknowledged.
ports: [PORT]
run: [redis-server, --bind, 127.0.0.1, --port, '${PORT}', --appendonly, 'yes']
ready: {output: Ready to accept connections}
workload: |
  for i in $(seq 200); do
    test "$(redis-cli -p $PORT set key$i $i)" = OK && echo $i || exit 1
  done
faults:
  - {inject: cancel, signal: SIGKILL, call: write, local: '*:${PORT}', nth: 20}
recover: true
expect:
  outcome: recovered
  check: while read i; do test "$(redis-cli -p $PORT get key$i)" = $i || exit 1; done
