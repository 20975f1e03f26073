#!/usr/bin/env bash
# Builds the fuzzers and qview-opt with ASan and UBSan, and runs each for $1 seconds.
# Corpora and findings stay in build-sanitize/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
bin=build-sanitize/bin
work=build-sanitize/fuzz

[[ -f build-sanitize/build.ninja ]] || cmake --preset sanitize
cmake --build build-sanitize --parallel "${JOBS:-$(nproc)}" \
  --target attribute-fuzzer manifest-fuzzer ptx-fuzzer qview-opt

# MLIR's shared library is not instrumented, and so does not unpoison what our inlined copies of
# its allocators poison. After one of LLVM's fatal errors, a compilation's memory is abandoned.
export ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=0

mkdir -p $work/{attribute,manifest,ptx}
split --lines=1 test/fuzz/seeds/attributes.txt $work/attribute/seed
cp test/fuzz/seeds/*.ptx $work/ptx
cp test/unit/Runtime/Inputs/manifest.json $work/manifest
$bin/qview-opt test/tools/plugin.mlir --qview-pipeline --emit=manifest | tr -d ' \n' \
  >$work/manifest/plans.json

for name in attribute manifest ptx; do
  $bin/$name-fuzzer -max_total_time="$seconds" -timeout=30 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix=$work/$name- $work/$name
done
.venv/bin/python test/fuzz/mutate_ir.py --compiler=$bin/qview-opt --seconds="$seconds" \
  --seed=$RANDOM --findings=$work/ir
