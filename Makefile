PYTHON ?= python3
BIN := .venv/bin
CPU_WHEELS := https://download.pytorch.org/whl/cpu

.PHONY: setup run test lint pytest test-install

setup: .venv/app

run: .venv/app
	$(BIN)/python app.py

test: lint pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

pytest: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Builds new environments, so it is kept apart from the everyday tests.
test-install: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -m install

$(BIN)/python:
	$(PYTHON) -m venv .venv

# On Linux, the usual build of torch brings 4 GB of libraries that only an NVIDIA GPU can use.
.venv/app: pyproject.toml requirements.txt | $(BIN)/python
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1 \
	  && ! $(BIN)/pip config list | grep -Eq '\.(index-url|no-index)='; then \
	  $(BIN)/pip install torch torchvision --index-url $(CPU_WHEELS) \
	  || echo "PyTorch's CPU build could not be fetched, so the larger one is taken."; \
	fi
	$(BIN)/pip install -e ".[pacs]"
	touch $@

# It asks pip's own index alone, and keeps a torch that `make run` has installed.
.venv/dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install -e ".[dev]"
	touch $@ .venv/app
