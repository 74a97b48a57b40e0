PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint bench

demo: install
	$(BIN)/harness run quickstart

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The headline figures of docs/benchmarks.md. It needs a quiet machine.
bench: install
	$(BIN)/python benchmarks/sweep_speed.py
	$(BIN)/python benchmarks/hio_speed.py 256
	$(BIN)/python benchmarks/against_hio.py
	$(BIN)/python benchmarks/thz_iteration.py
	$(BIN)/python benchmarks/thz_best.py
