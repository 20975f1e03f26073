# The front door. Every target does the set-up that it needs.

export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
PYTHON := .venv/bin/python
REPORTS := build/reports
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60

# Make expands a recipe just before it runs it, so these see what `setup` has installed.
TOOLKIT = $(shell realpath .venv/lib/python3*/site-packages/nvidia/cu13)
IN_TREE = PATH="$(CURDIR)/build/bin:$(TOOLKIT)/bin:$$PATH" \
  PYTHONPATH="$(CURDIR)/build/python:$(CURDIR)/test:$(CURDIR)/bench:$(CURDIR)/tools"
# A Python that also has Triton, torch and CUTLASS.
PEER_PYTHON = python=$$(scripts/setup-peers.sh) && $(IN_TREE) "$$python"

.PHONY: build demo test test-thorough test-programs test-threads test-peers test-install lint \
  docs fuzz bench wheel gpu-check gpu-bundle gpu-peers setup clean

build: setup
	@test -f build/build.ninja || cmake --preset default
	cmake --build build --parallel $(JOBS)

# MODEL names a folder of .safetensors files to use instead of distilgpt2, and generates no text.
demo: build
	@$(IN_TREE) $(PYTHON) demo/real_weights.py $(if $(MODEL),"$(MODEL)")
ifeq ($(MODEL),)
	@$(PEER_PYTHON) demo/generate.py
endif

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

# The execution tests, with every combination where `make test` takes a sample.
test-thorough: build
	QVIEW_TEST_THOROUGH=1 $(PYTHON) -m pytest --quiet test/execution test/python/test_load_formats.py

# PROGRAMS holds its options, as in PROGRAMS="--first=5000 --count=20000" or PROGRAMS=--show=17.
test-programs: build
	@PYTHONPATH=build/python:test:test/execution $(PYTHON) -m programs --jobs=$(JOBS) $(PROGRAMS)

# TSan cannot see the guards of statics in LLVM's and MLIR's shared libraries, so it must skip those.
test-threads: setup
	@test -f build-threads/build.ninja || cmake --preset threads
	cmake --build build-threads --parallel $(JOBS) --target c-scenarios RuntimeTests SimulatorTests
	build-threads/unit/RuntimeTests --gtest_brief
	build-threads/unit/SimulatorTests --gtest_brief
	rm -rf build-threads/cache
	TSAN_OPTIONS=ignore_noninstrumented_modules=1 QVIEW_DEVICE=sim \
	  QVIEW_CACHE_DIR=build-threads/cache build-threads/bin/c-scenarios threads

# CONFIRMATIONS=--write updates the table in docs/simulator.md instead of checking it.
test-peers: build
	@$(PEER_PYTHON) -m pytest --quiet test/peers -o junit_family=xunit1 \
	  --junit-xml=$(REPORTS)/peers.xml
	@$(IN_TREE) $(PYTHON) test/peers/confirmations.py $(REPORTS)/peers.xml $(CONFIRMATIONS)

test-install: wheel
	$(PYTHON) -m pytest --quiet test/install --junit-xml=$(REPORTS)/install.xml

# clang-tidy needs the generated headers.
lint: build
	git ls-files '*.h' '*.c' '*.cpp' '*.cu' | xargs clang-format-22 --dry-run --Werror
	@for file in $$(git ls-files 'lib/*.cpp' 'test/*.cpp'); do \
	  grep -qF "/$$file" build/compile_commands.json || { echo "error: $$file is never built"; exit 1; }; \
	done
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	git ls-files '*.c' '*.cpp' | xargs run-clang-tidy-22 -quiet -hide-progress -p build -j $(JOBS)

# Rewrites docs/reference. `make test` fails while it is stale.
docs: build
	PYTHONPATH=scripts $(PYTHON) -m references

fuzz: setup
	JOBS=$(JOBS) scripts/fuzz.sh $(FUZZ_SECONDS)

# BENCH names some of the scripts in bench/, as in BENCH="decode sectors". With --write
# among them, it also updates docs/performance.md.
bench: build
	@$(PEER_PYTHON) bench/run.py $(BENCH)

# The self-contained wheel, in dist/. WHEEL_PYTHON names another interpreter to build it for.
wheel: setup
	$(or $(WHEEL_PYTHON),$(PYTHON)) -m pip wheel . --no-deps --wheel-dir dist \
	  $(if $(WHEEL_PYTHON),,--no-build-isolation)

# GPU_CHECK holds its options; --device=sim rehearses it without a GPU.
gpu-check: gpu-peers
	@$(PEER_PYTHON) -m gpu_check --peers=build/gpu-peers.json \
	  --report=build/gpu-report.json $(GPU_CHECK)

gpu-bundle: gpu-peers wheel
	scripts/gpu-bundle.sh $(or $(WHEEL_PYTHON),$(PYTHON)) build/gpu-peers.json

gpu-peers: build
	@$(PEER_PYTHON) -m gpu_check.peers >build/gpu-peers.json

setup:
	@scripts/setup.sh

clean:
	rm -rf build build-sanitize build-threads build-wheel dist
