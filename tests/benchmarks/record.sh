#!/usr/bin/env bash
# record.sh GPU OUTPUT_DIR FILE...
# Times every configuration of each file on the GPU at hand, into OUTPUT_DIR/<stem>.GPU.csv. Needs winnow on PATH.
set -euo pipefail
gpu=$1 output=$2 started=0
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
# Side by side they share the compilers, and take turns on the GPU.
for file in "${@:3}"; do
  stem=$(basename "$file" .cu)
  winnow tune "$file" --gpu "$gpu" --measure local --strategy exhaustive --jobs 4 --cache "$work/$stem" \
    --lock "$work/$stem.json" --record "$output/$stem.$gpu.csv" &
  ((++started % 7)) || wait
done
wait
