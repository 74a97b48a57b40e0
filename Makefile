PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
PYTEST := -m pytest --numprocesses 2 --dist loadfile

.PHONY: demo install test test-slow test-oldest lint bench

demo: install
	$(BIN)/harness run quickstart

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test test-slow test-oldest: export OMP_NUM_THREADS = 1

test: install
	$(BIN)/python $(PYTEST) -m 'not slow'

# The tests with a Ray cluster, an MLflow server, a browser or many nights.
test-slow: install
	$(BIN)/python $(PYTEST) -m slow

# On the oldest version that pyproject.toml allows of each dependency, Ray included.
# uv compiles no bytecode, so Python must be allowed to.
test-oldest: export PYTHONDONTWRITEBYTECODE =
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/python $(PYTEST) tests/test_end_to_end.py \
		$(foreach name,sweeps faults privacy,tests/harness/running/test_$(name).py)

$(OLDEST)/installed: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(OLDEST) hypothesis pytest pytest-xdist uv
	touch $@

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
