#!/usr/bin/env bash
# example.sh PREFIX GPU WORK_DIR
# Builds the example twice, tuned on this GPU and with the winners of kernels/recorded, and runs both beside the
# untuned build. PREFIX is an installed Winnow, and GPU is h100-sxm or h200.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
prefix=$1 gpu=$2 work=$3
configure() { cmake -S "$root/kernels/example" -B "$work/$1" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_TYPE=Release "${@:2}" >/dev/null; }

configure tuned
time cmake --build "$work/tuned" | grep -v '^\['
echo "second build: $(cmake --build "$work/tuned")"

configure recorded "-DTUNE_OPTIONS=--gpu;$gpu;--measure;none;--allow-unverified"
for kernel in transpose sgemm stencil3d reduce conv2d; do
  "$prefix/bin/winnow" tune "$root/kernels/$kernel.cu" --gpu "$gpu" --replay "$root/kernels/recorded/$kernel.$gpu.csv" \
    --strategy exhaustive --lock "$work/recorded/winnow.lock.json" >/dev/null &
done
wait
cmake --build "$work/recorded" --target example >/dev/null

"$work/tuned/example_untuned" save "$work/untuned.bin" >/dev/null
echo "tuned here:" && WINNOW_LOG=1 "$work/tuned/example" check "$work/untuned.bin" 2>"$work/choices.txt"
echo "recorded winners:" && "$work/recorded/example" | head -5
uniq "$work/choices.txt"
