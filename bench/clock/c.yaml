files: ticker.c
build: cc -O2 -pthread -o ticker ticker.c
run: [./ticker]
clock: skip
timeout: 2m
expect: {outcome: survived, stdout: '\b(5[89]\d|600) ticks'}
