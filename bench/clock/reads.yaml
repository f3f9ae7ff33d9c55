files: reads.c
build: cc -O2 -o reads reads.c
run: [./reads]
clock: skip
expect: {outcome: survived}
