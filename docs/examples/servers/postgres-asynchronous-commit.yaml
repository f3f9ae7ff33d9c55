description: With synchronous_commit off, PostgreSQL confirms commits that a kill then loses.
ports: [PGPORT]
env: {PATH: '/usr/lib/postgresql/15/bin:${PATH}', PGHOST: 127.0.0.1, PGUSER: test, PGDATABASE: postgres}
user: postgres
setup: initdb --no-sync -U test data
run: [postgres, -D, data, -k, '', -c, synchronous_commit=off, -c, wal_writer_delay=10s]
ready: {output: ready to accept connections}
stop: SIGINT
workload: |
  psql -qc 'create table orders (id int)'
  seq 500 | sed 's/.*/insert into orders values (&) returning id;/' | psql -qtAv ON_ERROR_STOP=1
faults:
  - {inject: cancel, signal: SIGKILL, target: root, call: read, local: '*:${PGPORT}', nth: 200}
recover: true
expect:
  outcome: silent-loss
  check: |
    psql -tAc 'select id from orders' > kept
    lost=$(grep -cvxFf kept); echo "$lost commits are lost"; test $lost = 0
