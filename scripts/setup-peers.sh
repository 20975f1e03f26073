#!/usr/bin/env bash
# Fills an environment with Triton, torch and CUTLASS, and prints the path of its Python.
# It takes several GB, so it lives in the user's cache folder, where checkouts share it.
# Safe to repeat, also from two shells at once.
set -euo pipefail
cd "$(dirname "$0")/.."

# Only its headers are used, so it comes without its dependencies.
cutlass=nvidia-cutlass==4.2.0.0

scripts/setup.sh >&2

# The version is that of .venv, for which the qview package is built.
version=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
peers=${XDG_CACHE_HOME:-$HOME/.cache}/qview-peers/python$version
wanted=$(grep -v '^#' scripts/peer-requirements.txt | xargs echo "$cutlass")

mkdir -p "$peers"
exec 9>"$peers/lock"
flock 9

if [[ ! -f $peers/installed || $(<"$peers/installed") != "$wanted" ]]; then
  echo "Installing into $peers (about 7 GB): $wanted"
  [[ -x $peers/bin/pip ]] || .venv/bin/python -m venv "$peers"
  install=("$peers/bin/pip" install --quiet --no-cache-dir)
  "${install[@]}" --requirement scripts/peer-requirements.txt
  "${install[@]}" --no-deps "$cutlass"
  echo "$wanted" >"$peers/installed"
fi >&2

echo "$peers/bin/python"
