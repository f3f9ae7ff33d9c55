files: ticker.js
run: [node, ticker.js]
clock: skip
timeout: 2m
expect: {outcome: survived, stdout: '\b(5[89]\d|600) ticks'}
