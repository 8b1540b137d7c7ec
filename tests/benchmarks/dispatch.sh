#!/usr/bin/env bash
# dispatch.sh BUILD_DIR [real]
# What dispatch adds to a launch, on the stand-in runtime that launches nothing, and how often it allocates. With
# `real`, on the CUDA runtime and an H100 or H200.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
bin=$(cd "$1/bin" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
flags=(-O2 -arch=sm_90 "$root/tests/benchmarks/dispatch.cu")
[[ ${2:-} == real ]] || flags+=(-cudart=none "$bin/libwinnow_fake_cudart.a")
nvcc "${flags[@]}" -o untuned
"$bin/winnow" nvcc --gpu h100-sxm --measure none --allow-unverified --cache cache -- nvcc "${flags[@]}" -o tuned >/dev/null 2>&1
export FAKE_QUIET=1
WINNOW_LOG=1 ./tuned once
echo "untuned: $(./untuned)"
echo "tuned:   $(./tuned)"
