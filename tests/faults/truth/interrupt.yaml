run: [truth-probe, interrupt]
baseline: false
faults:
  - inject: cancel
    signal: SIGUSR1
    blocked: 10ms
    process: 1
    thread: main
    stack: block_in
    times: forever
expect:
  outcome: survived
  check: python3 "$SCENARIO_DIR/compare.py" "$SCENARIO_DIR/expected/interrupt.txt"
