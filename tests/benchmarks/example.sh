#!/usr/bin/env bash
# example.sh PREFIX GPU WORK_DIR [SEEDS]
# Builds the example with the winners of kernels/recorded, and tuned on this GPU from an empty cache for each seed. It
# runs them beside the untuned build. PREFIX is an installed Winnow, and GPU is h100-sxm or h200.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
prefix=$1 gpu=$2 work=$3 seeds=${4:-1}
configure() { cmake -S "$root/kernels/example" -B "$work/$1" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_TYPE=Release "${@:2}" >/dev/null; }

configure recorded "-DTUNE_OPTIONS=--gpu;$gpu;--measure;none;--allow-unverified"
for kernel in transpose sgemm stencil3d reduce conv2d; do
  "$prefix/bin/winnow" tune "$root/kernels/$kernel.cu" --gpu "$gpu" --replay "$root/kernels/recorded/$kernel.$gpu.csv" \
    --strategy exhaustive --lock "$work/recorded/winnow.lock.json" >/dev/null &
done
wait
cmake --build "$work/recorded" >/dev/null
echo "untuned:" && "$work/recorded/example_untuned" save "$work/untuned.bin" | sed -n 1,5p
echo "recorded winners:" && "$work/recorded/example" | sed -n 1,5p

for seed in $(seq "$seeds"); do
  configure "$seed" "-DTUNE_OPTIONS=--seed;$seed"
  time cmake --build "$work/$seed" --target example | grep -v '^\['
  echo "second build: $(cmake --build "$work/$seed" --target example)"
  echo "tuned here, seed $seed:" && "$work/$seed/example" check "$work/untuned.bin"
done
# Apart from the timed runs: conv2d's launcher waits for its copy, so the GPU would idle while a line is logged.
WINNOW_LOG=1 "$work/$seeds/example" 2>&1 >/dev/null | uniq
