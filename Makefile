PYTHON ?= python3
VENV ?= .venv
OLDEST_VENV ?= .venv-oldest
BIN := $(VENV)/bin
PACKAGING := pyproject.toml setup.py
# The tests' models are too small to gain from threads, so each file goes to one of two processes.
PYTEST := pytest --numprocesses 2 --dist loadfile

.PHONY: install quickstart test test-oldest lint

install: $(VENV)/installed

# The package alone, which is all that the quickstart needs.
$(VENV)/installed-package: $(PACKAGING) constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed: $(PACKAGING) constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $(VENV)/installed-package $@

$(OLDEST_VENV)/installed: $(PACKAGING) constraints-oldest.txt
	$(PYTHON) -m venv $(OLDEST_VENV)
	$(OLDEST_VENV)/bin/pip install --quiet --constraint constraints-oldest.txt --editable ".[demo,test]"
	touch $@

quickstart: $(VENV)/installed-package
	$(BIN)/manyturn train babi-pointer config=generated max_steps=400 --output-dir runs/quickstart --overwrite

test: install
	OMP_NUM_THREADS=1 $(BIN)/$(PYTEST) $(TESTS)

test-oldest: $(OLDEST_VENV)/installed
	OMP_NUM_THREADS=1 $(OLDEST_VENV)/bin/$(PYTEST) $(TESTS)

# mypy cannot follow the folders that setup.py maps into the package, so it reads them laid out as installed.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed && cp -R src/manyturn build/typed
	cp -R loaders metrics modeling scripts build/typed/manyturn
	$(BIN)/mypy build/typed/manyturn
