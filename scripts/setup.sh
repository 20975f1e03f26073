#!/usr/bin/env bash
# Installs whatever is missing of QView's Debian packages, and fills .venv.
# Safe to repeat, also from two shells at once.
set -euo pipefail
cd "$(dirname "$0")/.."

exec 9<scripts/requirements.txt
flock 9

missing=()
while read -r package; do
  [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done <scripts/apt-packages.txt

if ((${#missing[@]})); then
  echo "Installing Debian packages: ${missing[*]}"
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

if ! cmp -s scripts/requirements.txt .venv/requirements.txt; then
  echo "Installing into .venv: $(grep -v '^#' scripts/requirements.txt | xargs)"
  [[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement scripts/requirements.txt
  cp scripts/requirements.txt .venv/requirements.txt
fi

# Lets .venv/bin/python import the qview package that `make` builds.
for packages in .venv/lib/python3*/site-packages; do
  echo ../../../../build/python >"$packages/qview.pth"
done

# The command that a wheel would install. -P keeps the current folder off the import path.
cat >.venv/bin/qview <<'END'
#!/bin/sh
exec "$(dirname "$(realpath "$0")")/python" -P -m qview "$@"
END
chmod +x .venv/bin/qview
