# Program: git 2.39.5, git commit with default settings.
# Cause: It syncs neither the new objects nor the branch that names them.
# Real cut: ext4 (an empty object) and XFS (an empty branch file), nudge commit, after the exit.
# needs: command -v git
name: git-commit
run: [git, -C, data, commit, -q, -m, second]
files: [setup.sh, history.sh]
env: {GIT_CONFIG_GLOBAL: /dev/null, GIT_CONFIG_NOSYSTEM: '1'}
setup: sh -e setup.sh
faults:
  - inject: power-loss
    path: data
expect:
  outcome: broken-invariant
  invariant: sh history.sh
