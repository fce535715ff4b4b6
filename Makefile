PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup run test test-install

setup: .venv/app

run: .venv/app
	$(BIN)/python app.py

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Builds new environments, so it is kept apart from the everyday tests.
test-install: .venv/dev
	$(BIN)/pytest -m install

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/app: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install -e ".[pacs]"
	touch $@

.venv/dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install -e ".[dev]"
	touch $@ .venv/app
