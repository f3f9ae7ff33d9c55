run: [truth-probe, interrupt]
baseline: false
# After EINTR, pthread_cond_wait makes a new call, which the table leaves alone. Hence two faults.
faults:
  - {inject: cancel, signal: SIGUSR1, blocked: 10ms, stack: block_in, times: 8}
  - inject: cancel
    signal: SIGUSR1
    blocked: 10ms
    stack: block_in
    after: {output: woken by its condition}
    times: forever
expect:
  outcome: survived
  check: python3 "$SCENARIO_DIR/compare.py" "$SCENARIO_DIR/expected/interrupt.txt"
