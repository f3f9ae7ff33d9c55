# Program: sqlite3 3.40.1 with its defaults, journal_mode = DELETE and synchronous = FULL.
# Cause: A commit is the journal's removal, which is not synced; a journal that comes back undoes
# the commit.
# Real cut: ext4 and XFS, nudge none, after the exit.
# needs: command -v sqlite3
name: sqlite-default-journal
run: [sqlite3, -bail, data/shop.db]
stdin: orders.sql
files: [setup.sh, orders.sql, sound.sh, has-orders.sh]
setup: sh setup.sh
faults:
  - inject: power-loss
    path: data
recover: [sqlite3, data/shop.db, SELECT count(*) FROM orders]
expect:
  outcome: silent-loss
  invariant: sh sound.sh
  check: sh has-orders.sh
