PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-cluster lint

demo: .venv/with-demo
	$(BIN)/gleaner demo $(ARGS)

test: .venv/with-dev
	$(BIN)/python -m pytest $(ARGS)

# The tests that use a store, again on PostgreSQL, Redis and SeaweedFS, which must be installed.
test-cluster: .venv/with-dev
	$(BIN)/python -m pytest --stack=cluster $(ARGS)

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/with-demo .venv/with-dev: .venv/with-%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[$*]"
	touch $@
