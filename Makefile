PYTHON ?= python3
BIN := .venv/bin

.PHONY: broker demo test test-slow

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/.base
	$(BIN)/ncgt demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -c 'from ncgt_stream import Engine; Engine()' & $(BIN)/mypy && wait $$!  # compiles once for all workers
	$(BIN)/pytest --numprocesses 3 --dist loadfile

test-slow: .venv/.dev
	CI=true $(BIN)/pytest -m slow

broker:
	$(PYTHON) -m tools.broker
