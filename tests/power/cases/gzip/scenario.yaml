# Program: gzip 1.12.
# Cause: It removes the original without syncing the archive.
# Real cut: ext4 and XFS, nudge commit, after the exit.
name: gzip
run: [gzip, data/numbers]
files: [setup.sh, one-copy.sh]
setup: sh setup.sh
faults:
  - inject: power-loss
    path: data
expect:
  outcome: broken-invariant
  invariant: sh one-copy.sh
