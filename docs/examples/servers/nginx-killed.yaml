description: nginx is killed during uploads. After a restart it serves every file that it accepted.
files: [nginx.conf.in]
ports: [PORT]
user: nobody
setup: sed "s/@PORT@/$PORT/" nginx.conf.in > nginx.conf; mkdir uploads
run: [/usr/sbin/nginx, -p, ., -c, nginx.conf, -e, stderr]
ready: {port: '${PORT}'}
workload: |
  for i in $(seq 30); do
    echo $i | curl -fsS -T - http://127.0.0.1:$PORT/$i && echo $i || exit 1
  done
faults:
  - {inject: cancel, signal: SIGKILL, target: group, call: rename, nth: 10}
recover: true
expect:
  outcome: recovered
  check: while read i; do test "$(curl -fsS http://127.0.0.1:$PORT/$i)" = $i || exit 1; done
