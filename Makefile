# The front door. Every target does the set-up that it needs.

export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
PYTHON := .venv/bin/python
JOBS ?= $(shell nproc)

.PHONY: build setup clean

build: setup
	@test -f build/build.ninja || cmake --preset default
	cmake --build build --parallel $(JOBS)

setup:
	@scripts/setup.sh

clean:
	rm -rf build
