files: Ticker.java
build: javac Ticker.java
run: [java, Ticker]
clock: skip
timeout: 2m
expect: {outcome: survived, stdout: '\b(5[89]\d|600) ticks'}
