#!/usr/bin/env bash
# Fills an environment with Triton, torch, CUTLASS and the makers of checkpoint formats, and prints
# the path of its Python.
# It takes several GB, so it lives in the user's cache folder, where checkouts share it.
# Safe to repeat, also from two shells at once.
set -euo pipefail
cd "$(dirname "$0")/.."

# These come without their dependencies: only CUTLASS's headers are used, and compressed-tensors
# asks for a newer torch than it needs.
bare=(nvidia-cutlass==4.2.0.0 compressed-tensors==0.21.0)
# Its build imports torch.
awq=autoawq==0.2.9

scripts/setup.sh >&2

# The version is that of .venv, for which the qview package is built.
version=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
peers=${XDG_CACHE_HOME:-$HOME/.cache}/qview-peers/python$version
wanted=$(grep -hv '^#' scripts/{peer,maker}-requirements.txt | xargs echo "${bare[@]}" "$awq")

mkdir -p "$peers"
exec 9>"$peers/lock"
flock 9

if [[ ! -f $peers/installed || $(<"$peers/installed") != "$wanted" ]]; then
  echo "Installing into $peers (about 7 GB): $wanted"
  [[ -x $peers/bin/pip ]] || .venv/bin/python -m venv "$peers"
  install=("$peers/bin/pip" install --quiet --no-cache-dir)
  "${install[@]}" --requirement scripts/peer-requirements.txt
  "${install[@]}" --no-deps "${bare[@]}"
  # In a folder of their own, since transformers changes its ways when it finds them.
  rm -rf "$peers/makers"
  install+=(--no-deps --target "$peers/makers")
  # gpt-oss asks for Python 3.12, which its reader of checkpoints does not need.
  "${install[@]}" --ignore-requires-python --requirement scripts/maker-requirements.txt
  "${install[@]}" --no-build-isolation --upgrade "$awq"
  echo "$wanted" >"$peers/installed"
fi >&2

echo "$peers/bin/python"
