description: With fsync off, PostgreSQL confirms commits that a power cut then loses.
ports: [PGPORT]
env: {PATH: '/usr/lib/postgresql/15/bin:${PATH}', PGHOST: 127.0.0.1, PGUSER: test, PGDATABASE: postgres}
user: postgres
setup: initdb --no-sync -U test data
run: [postgres, -D, data, -k, '', -c, fsync=off]
ready: {output: ready to accept connections}
stop: SIGINT
workload: |
  psql -qc 'create table orders (id int)'
  seq 5 | sed 's/.*/insert into orders values (&) returning id;/' | psql -qtAv ON_ERROR_STOP=1
faults:
  - {inject: power-loss, path: data, states: 3}
recover: true
expect:
  outcome: [silent-loss, unrecoverable]
  check: |
    psql -tAc 'select id from orders' > kept
    lost=$(grep -cvxFf kept); echo "$lost commits are lost"; test $lost = 0
