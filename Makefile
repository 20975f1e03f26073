# The front door. Every target does the set-up that it needs.

export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
PYTHON := .venv/bin/python
REPORTS := build/reports
JOBS ?= $(shell nproc)

.PHONY: build test lint wheel test-install setup clean

build: setup
	@test -f build/build.ninja || cmake --preset default
	cmake --build build --parallel $(JOBS)

# Every suite runs, whatever fails, and leaves a JUnit report for the closing count.
test: build
	@rm -rf $(REPORTS) && mkdir -p $(REPORTS)
	@status=0; \
	.venv/bin/lit --succinct --verbose build/test --xunit-xml-output $(REPORTS)/lit.xml || status=1; \
	for unit in build/unit/*; do \
	  $$unit --gtest_brief --gtest_output=xml:$(REPORTS)/ || status=1; \
	done; \
	$(PYTHON) -m pytest --quiet --junit-xml=$(REPORTS)/pytest.xml || status=1; \
	$(PYTHON) scripts/count_results.py $(REPORTS); \
	exit $$status

# clang-tidy needs the generated headers.
lint: build
	git ls-files '*.h' '*.c' '*.cpp' '*.cu' | xargs clang-format-22 --dry-run --Werror
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	git ls-files '*.c' '*.cpp' | xargs run-clang-tidy-22 -quiet -hide-progress -p build -j $(JOBS)

# The self-contained wheel, in dist/. WHEEL_PYTHON names another interpreter to build it for.
wheel: setup
	$(or $(WHEEL_PYTHON),$(PYTHON)) -m pip wheel . --no-deps --wheel-dir dist \
	  $(if $(WHEEL_PYTHON),,--no-build-isolation)

test-install: wheel
	$(PYTHON) -m pytest --quiet test/install --junit-xml=$(REPORTS)/install.xml

setup:
	@scripts/setup.sh

clean:
	rm -rf build build-wheel dist
