# needs: unshare --map-root-user --mount true
# verdict: pass|inconclusive
name: bind-mount
description: >-
  A bind mount is the same file system under another name (mount(2)), so it gives ENOTCONN too when
  the FUSE daemon behind it is killed. Needs user namespaces (unshare -r).
files: [main.sh]
setup: mkdir drive view
run: [unshare, --map-root-user, --mount, sh, main.sh]
faults:
  - inject: mount-lost
    path: drive
    after: {output: ready}
expect:
  outcome: clean-failure
  stderr: Transport endpoint is not connected
