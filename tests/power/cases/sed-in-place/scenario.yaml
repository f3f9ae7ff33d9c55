# Program: GNU sed 4.9, sed -i.
# Cause: It renames its temporary file over the original without a sync.
# Real cut: XFS, nudge commit, after the exit.
name: sed-in-place
run: [sed, -i, s/off/on/, data/settings]
files: [setup.sh, old-or-new.sh]
setup: sh -e setup.sh
faults:
  - inject: power-loss
    path: data
expect:
  outcome: broken-invariant
  invariant: sh old-or-new.sh
