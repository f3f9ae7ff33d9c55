# Program: gzip 1.12 with --synchronous.
# Why it is safe: It syncs the folder and the archive before it removes the original.
# Real cut: ext4 and XFS, each with all five nudges, at five moments: no harm.
name: ok-gzip
run: [gzip, --synchronous, data/numbers]
files: [setup.sh, one-copy.sh]
setup: sh setup.sh
faults:
  - inject: power-loss
    path: data
expect:
  outcome: [survived, clean-failure]
  invariant: sh one-copy.sh
  check: gzip -dc data/numbers.gz | cmp original -
