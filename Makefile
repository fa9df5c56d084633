PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The tests start hundreds of processes, which shouldn't each compile what they import.
unexport PYTHONDONTWRITEBYTECODE
# Two test processes share the cores, so an idle thread should sleep rather than spin.
NO_SPINNING := OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4
PYTEST := $(NO_SPINNING) $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo test quick test-benchmarks lint pytest format docs

demo: .venv/.installed
	$(BIN)/tagmend audit examples/tickets.csv --out demo
	@echo "(To have the tagmend command in this shell: . $(BIN)/activate)"

test: lint pytest

lint: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	node_modules/.bin/biome check --error-on-warnings
	node_modules/.bin/tsc

pytest: .venv/.installed-dev
	$(PYTEST) -m "not benchmark_script"

quick: .venv/.installed-dev
	$(PYTEST) --quick

test-benchmarks: .venv/.installed-dev
	$(PYTEST) -m benchmark_script

format: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	node_modules/.bin/biome check --write

docs: .venv/.installed-dev
	$(BIN)/python -m docs.reference

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "tagmend needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing tagmend into .venv ..."
	$(PIP) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints-dev.txt | $(BIN)/python
	@echo "Installing tagmend and its development tools into .venv ..."
	$(PIP) --no-compile --constraint constraints-dev.txt --editable ".[embed,sentence-transformers,model2vec,neural,images,llm,formats,cluster,dev]"
	@touch $@ .venv/.installed

node_modules/.installed: package.json
	@command -v npm >/dev/null || { echo "Checking the page's scripts needs Node.js with npm."; exit 1; }
	npm install --silent --no-audit --no-fund
	@touch $@
