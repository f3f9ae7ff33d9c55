files: ticker.go
build: CGO_ENABLED=0 go build -o ticker ticker.go
run: [./ticker]
clock: skip
timeout: 2m
expect: {outcome: survived, stdout: '\b(5[89]\d|600) ticks'}
