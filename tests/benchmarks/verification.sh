#!/usr/bin/env bash
# verification.sh PREFIX WORK_DIR
# Tunes the example's five kernels on this GPU, one after another and from an empty cache, and prints each one's
# speed-up and the seconds of each stage. Then runs three of them far from their tuned sizes, beside the untuned build.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
winnow=$(cd "$1" && pwd)/bin/winnow
mkdir -p "$2" && cd "$2"

for kernel in transpose sgemm stencil3d reduce conv2d; do
  start=$(date +%s.%N)
  "$winnow" tune "$root/kernels/$kernel.cu" --cache cache --json >"$kernel.json"
  python3 - "$kernel.json" "$start" <<'PYTHON'
import json, sys, time
result = json.load(open(sys.argv[1]))["results"][0]
stages = ", ".join(f"{name} {seconds:.2f}" for name, seconds in result["seconds"].items())
print(f"{result['kernel']}: {result['speedup']:.3f}x, {time.time() - float(sys.argv[2]):.2f} s in all ({stages})")
PYTHON
done

command=(nvcc -O2 -std=c++17 -arch=native "$root/tests/benchmarks/far_sizes.cu" "$root"/kernels/{transpose,stencil3d,reduce}.cu)
"${command[@]}" -o untuned &
"$winnow" nvcc --cache cache -- "${command[@]}" -o tuned
wait
./untuned >untuned.txt
WINNOW_LOG=1 ./tuned >tuned.txt
cmp untuned.txt tuned.txt && echo "the results are the same"
