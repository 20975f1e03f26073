#!/usr/bin/env bash
# Packs gpu-check, with all that it imports, for a machine with only a driver and Python.
# Usage: gpu-bundle.sh PYTHON PEERS.json, once dist/ has QView's wheel for that Python.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
peers=$2
limit=$((60 << 20))
bundle=dist/qview-gpu-check.tar.xz

version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
wheel=$(ls -t dist/qview-*-cp"${version/./}"-*.whl | head -n 1)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
root=$staging/qview-gpu-check
mkdir "$root"

"$python" -m pip install --quiet --no-compile --only-binary=:all: --target "$root/packages" \
  "$wheel" pytest
find "$root/packages/numpy" -name tests -type d -prune -exec rm -r {} +
tar --create --exclude=__pycache__ tools/gpu_check test/execution test/oracle LICENSE \
  test/hosts/__init__.py bench/support/{__init__,peer_matmul,sass}.py |
  tar --extract --directory "$root"
cp "$peers" "$root/peers.json"

cat >"$root/gpu-check" <<SCRIPT
#!/bin/sh
# Runs QView's checks on this machine's GPU; see --help. PYTHON names the interpreter.
here=\$(dirname "\$(realpath "\$0")")
python=\${PYTHON:-python3}
if ! "\$python" -c 'import sys; sys.exit(sys.version_info[:2] != (${version/./, }))'; then
  echo "gpu-check: this bundle needs Python $version; name one in PYTHON" >&2
  exit 1
fi
export PYTHONPATH="\$here/packages:\$here/tools"
exec "\$python" -m gpu_check --peers "\$here/peers.json" "\$@"
SCRIPT
chmod +x "$root/gpu-check"

XZ_OPT='-3 -T0' tar --create --xz --owner=0 --group=0 --file "$bundle" --directory "$staging" \
  qview-gpu-check
size=$(stat --format=%s "$bundle")
echo "$bundle: $(numfmt --to=iec-i --suffix=B "$size"), for Python $version"
if ((size > limit)); then
  echo "That is over the limit of 60 MiB." >&2
  exit 1
fi
