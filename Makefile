# Every target sets up what it needs in .venv, given Python 3.11+ and a C compiler.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CORE_SOURCES := $(wildcard csom/_core/*.pyx csom/_core/*.pxd csom/_core/simd/*)

.PHONY: build demo test lint docs bench dist verify clean

# A second make, so that it sees the core that a fresh install has just compiled.
build: $(VENV)/.installed
	@$(MAKE) --silent $(VENV)/.built

demo: build
	$(BIN)/python examples/demo.py

test: build
	$(BIN)/python -m pytest $(ARGS)

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: build
	$(BIN)/python docs/make_api.py

bench: build
	$(BIN)/python -m benchmarks $(ARGS)

dist: build
	$(BIN)/python -m build

# Wheels, other Pythons, compilers and CPUs, and sanitizers: see docs/install.md.
verify:
	PYTHON=$(PYTHON) release/verify.sh $(STEPS)

clean:
	rm -rf build dist *.egg-info csom/_core/*.so $(VENV)/.built

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The editable install compiles the core, so it is both the set-up and the first build.
$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.built

$(VENV)/.built: setup.py $(CORE_SOURCES)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@
