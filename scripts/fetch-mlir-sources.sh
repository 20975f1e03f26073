#!/usr/bin/env bash
# Prints the folder that holds upstream's sources for MLIR's Python bindings, which Debian does
# not package. The first run takes them from Debian's source package and keeps them in the cache.
set -euo pipefail

version=22.1.8
sha256=b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe
suite=trixie # Debian 12 has the binaries of this release, but not its source package.
target=${XDG_CACHE_HOME:-$HOME/.cache}/qview-build/mlir-$version

if [[ ! -d $target ]]; then
  echo "Fetching MLIR $version's sources (200 MB, of which 2 MB are kept) into $target" >&2
  mkdir -p "$(dirname "$target")"
  work=$(mktemp -d "$target.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"

  # The system's own mirror, through private lists, so that its apt state stays as it is.
  codename=$(. /etc/os-release && echo "$VERSION_CODENAME")
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    "Release: $codename" "Component: main" | sed -n 1p)
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >sources.list
  mkdir -p lists/partial mlir
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  tarball=llvm-toolchain-22_$version.orig.tar.xz
  if ! { "${apt[@]}" update && "${apt[@]}" source --download-only --tar-only llvm-toolchain-22 &&
    sha256sum --check --quiet <<<"$sha256  $tarball"; } >&2; then
    echo "Could not get $tarball from Debian $suite. Set QVIEW_MLIR_SOURCE_DIR to a checkout of" \
      "llvm-project at llvmorg-$version, or QVIEW_MLIR_BINDINGS=OFF to build without qview.ir." >&2
    exit 1
  fi
  tar --extract --file "$tarball" --directory mlir --strip-components 2 --wildcards \
    --no-wildcards-match-slash '*/mlir/python' '*/mlir/lib/Bindings/Python'
  # Another build may have finished first; its copy is as good.
  mv --no-target-directory mlir "$target" 2>/dev/null || [[ -d $target ]]
fi
echo "$target"
