# check-specialization.sh CHECKS ELEMENT BYTES CHIP [CONVERSION]
set -euo pipefail
inputs=$(dirname "$0")
sed "s/ELEMENT/$2/" "$inputs/known-scales.mlir" |
  qview-opt --qview-pipeline="chip=$4" --emit=ptx |
  awk -f "$inputs/summarize.awk" |
  FileCheck "$1" --match-full-lines -DBYTES="$3" -DCVT="cvt(${5:-})"
