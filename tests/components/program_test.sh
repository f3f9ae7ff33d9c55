#!/bin/sh
# Every scenario relies on these checks, so they must fail when they should.
# usage: program_test.sh FAULTRUN_COMPONENT
set -eu
program=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# usage: expect STATUS LINE CHECK_ARGUMENT...
expect() {
    want="$1 $2"
    shift 2
    status=0
    line=$("$program" check "$@") || status=$?
    [ "$status $line" = "$want" ] || { echo "check $*: got '$status $line', not '$want'"; exit 1; }
}

for design in naive resilient; do
    rm -rf drive spool
    "$program" logger --design $design --steps 99 --deadline-ms 60000 >logger.txt
    expect 1 '99 of 300 steps' logger
    expect 0 '99 of 99 acknowledged steps' logger --acknowledged <logger.txt
    "$program" logger --design $design --resume --deadline-ms 60000 >/dev/null
    expect 0 '300 of 300 steps' logger --drained

    "$program" queue --design $design >queue.txt
    expect 0 '60 of 60 batches' queue <queue.txt
    "$program" pool --design $design --deadline-ms 60000 >pool.txt
    expect 0 '40 of 40 results' pool <pool.txt
done

set -- drive/logs/*
mv "$1" spool
expect 0 '300 of 300 steps (99 in the spool)' logger
expect 1 '201 of 300 steps' logger --drained
cp spool/events* drive/logs/
cp "$2" "$2.copy"
expect 1 '300 of 300 steps, 200 repeated, 1 wrong or out of order' logger

sed 's/^batch 60 .*/batch 60 returned/' queue.txt >cancelled.txt
expect 1 '59 of 60 batches' queue <cancelled.txt
expect 0 '60 of 60 batches accounted for' queue --accounted <cancelled.txt
sed '1p; 2s/gave .*/gave 0/' pool.txt | expect 1 '39 of 40 results, 1 repeated, 1 wrong or out of order' pool
