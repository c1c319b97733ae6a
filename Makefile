# Each target makes .venv, and installs what it needs, the first time.
PYTHON ?= python3
BIN := .venv/bin
# A file stays on one worker, which shares its fixtures. The order of the files is set in tests/conftest.py.
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --durations=25

.PHONY: quickstart test test-slow bytecode lint

quickstart: .venv/.installed
	$(BIN)/lode-tune run quickstart

test: bytecode
	$(PYTEST) -m "not slow"

test-slow: bytecode
	$(PYTEST) -m slow

# With PYTHONDONTWRITEBYTECODE set, every process that a test starts would compile the package anew.
bytecode: .venv/.installed
	$(BIN)/python -m compileall -q lode_tune

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@
