PYTHON ?= python3
BIN := .venv/bin

.PHONY: install quickstart test lint

install: .venv/installed

.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

quickstart: install
	$(BIN)/manyturn train babi-pointer config=generated max_steps=400 --output-dir runs/quickstart --overwrite

test: install
	$(BIN)/pytest

# mypy cannot follow the folders that setup.py maps into the package, so it reads them laid out as installed.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed && cp -R src/manyturn build/typed
	cp -R loaders metrics modeling scripts build/typed/manyturn
	$(BIN)/mypy build/typed/manyturn
