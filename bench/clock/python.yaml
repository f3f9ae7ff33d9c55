files: ticker.py
run: [/usr/bin/python3, ticker.py]
clock: skip
timeout: 2m
expect: {outcome: survived, stdout: '\b(5[89]\d|600) ticks'}
