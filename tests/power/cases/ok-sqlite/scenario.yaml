# Program: sqlite3 3.40.1, journal_mode = WAL and synchronous = FULL.
# Why it is safe: Each commit syncs the log, whose frames have checksums, and the database is
# synced before the log is removed.
# Real cut: ext4 and XFS, each with all five nudges, at six moments: no loss and no corruption.
# needs: command -v sqlite3
name: ok-sqlite
run: [sqlite3, -bail, data/shop.db]
stdin: orders.sql
files: [setup.sh, orders.sql, sound.sh, has-orders.sh]
setup: sh setup.sh
faults:
  - inject: power-loss
    path: data
recover: [sqlite3, data/shop.db, SELECT count(*) FROM orders]
expect:
  outcome: [survived, recovered]
  invariant: sh sound.sh
  check: sh has-orders.sh
