# Each target makes .venv, and installs what it needs, the first time.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: quickstart test test-slow lint

quickstart: .venv/.installed
	$(BIN)/lode-tune run quickstart

test: .venv/.installed
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/.installed
	$(BIN)/pytest -n 2 --dist loadfile -m slow

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@
