#!/bin/sh
# usage: run_example.sh PROGRAM EXPECTED_OUTPUT
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"$1" >output
printf %s "$2" | diff - output
