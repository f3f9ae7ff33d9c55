# needs: /usr/bin/python3 -c 'import rich'
name: rich
description: >-
  An uncaught exception is a crash, also when rich draws its traceback in a box, as it does for
  programs made with Typer. Writing to /dev/full shows it. Needs python3-rich.
files: [main.py]
run: [/usr/bin/python3, main.py]
env:
  PYTHONIOENCODING: utf-8
faults:
  - inject: ENOSPC
    path: out.txt
expect:
  outcome: crash
  stderr: ['╭─.*Traceback', No space left on device]
