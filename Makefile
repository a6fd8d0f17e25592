PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint check-wheel

# ARGS go to the command: make run ARGS="--port 8600"
run: .venv/installed
	$(BIN)/ood-lens $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: .venv/installed-dev
	$(BIN)/python -m tests.check_wheel

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@ .venv/installed
