# Each target sets up what it needs in .venv, from the pins in requirements/.
# ARGS goes to the command: make serve ARGS="--port 9000", make test ARGS="-k alias".

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
COMPOSE ?= docker compose
LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --group build \
	--no-header --no-annotate

# A file's tests stay together, because they share servers.
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: serve test test-quick test-bounds test-image lint bench openapi lock up down

serve: .venv/has-serve
	$(BIN)/beliefd serve $(ARGS)

test: .venv/has-dev
	$(PYTEST) $(ARGS)

test-quick: .venv/has-dev
	$(PYTEST) -m quick $(ARGS)

# Numba's cache does not tell checked kernels from plain ones, so these get their own.
test-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.bounds_cache $(PYTEST) $(ARGS) \
		$(addprefix tests/queries/test_,against_enumeration.py large_steps.py wide_variables.py decisions.py estimates.py gates.py memory_limit.py series.py) \
		tests/classifiers/test_structures.py

# Needs root and debootstrap, on Debian.
test-image: .venv/has-dev
	$(BIN)/pytest tests/image $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

openapi: .venv/has-serve
	$(BIN)/python -m beliefd.api.specification

# Needs uv. Pins stay where they are unless ARGS=--upgrade.
lock:
	$(LOCK) --extra bench --group dev $(ARGS) -o requirements/dev.txt
	$(LOCK) --extra bench -c requirements/dev.txt -o requirements/bench.txt
	$(LOCK) -c requirements/dev.txt -o requirements/serve.txt

up: .env
	$(COMPOSE) up --build --detach --wait
	@echo "beliefd is up. Its keys are in .env."

down:
	$(COMPOSE) down

# Written once: the database keeps the password that it was made with.
.env:
	@umask 077 && for name in POSTGRES_PASSWORD BELIEFD_WRITE_KEYS BELIEFD_READ_KEYS; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error beliefd needs Python 3.11 or newer. Name yours with PYTHON=))
	$(PYTHON) -m venv .venv

.venv/has-%: requirements/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r $<
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@touch $@
